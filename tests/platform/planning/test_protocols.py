"""Results, reports and tables name their protocol."""

import re

import tolman
from tolman.planning.request import make_plan


def test_every_output_names_the_protocol_and_how_the_study_departs_from_it(command, home, inline):
    words = ["experiment=c2_memory", "agents=[]", "worlds=1", "test.settings.trials=10"]
    printed = command("run", *words, *inline).out
    study = tolman.load(next(home.glob("runs/c2_memory/*")))
    assert {*study.results.protocol, *study.summary.protocol} == {"c2_memory-v1"}
    table = (study.path / "table.tex").read_text().replace("\\_", "_")
    for text in (printed, study.report.read_text(), table):
        assert "Protocol c2_memory-v1, changed in test.settings.trials." in text


def test_a_profile_is_no_departure(home):
    for profile in ("smoke", "full"):
        plan = make_plan(["experiment=battery", "agents=[]", f"profile={profile}"])
        assert {pairing.departures for pairing in plan.pairings} == {()}
        assert all(re.fullmatch(rf"{p.experiment}-v\d+", p.protocol) for p in plan.pairings)


def test_a_users_test_cannot_pass_for_a_built_in_protocol(write):
    write("mine.py", "from tolman_experiments.c2_memory import Memory\nclass Mine(Memory): pass")
    (pairing,) = make_plan(
        ["experiment=c2_memory", "agents=[]", "test._target_=mine.Mine"]
    ).pairings
    assert re.fullmatch(r"c2_memory-v1\+[0-9a-f]{8}", pairing.protocol)
    assert pairing.departures == ("test._target_",)
