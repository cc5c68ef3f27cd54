"""A study gives `pass` only where a validation covers it."""

import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

import tolman
from tolman.analysis import validity
from tolman.analysis.shortcuts import Finding
from tolman.config import files
from tolman.planning import validation_request as planning
from tolman.planning.protocols import built_in_protocols
from tolman.planning.request import make_plan
from tolman.planning.validation_request import plan_validation
from tolman.study.trials import Trial, Trials, seeds_for

pytestmark = pytest.mark.usefixtures("blank_figures", "no_mlflow")

MAP = Path(__file__).parents[2] / "release/map.txt"
KEEPER = "+agents.mine._target_=tolman_experiments.validation.cues.CueKeeper"


@pytest.fixture
def nothing_shipped(home, monkeypatch):
    monkeypatch.setattr(validity, "RECORD", home / "shipped/validation.json")


def standing(*words):
    plan = make_plan([*words, "agents=[]"])
    pairing = plan.pairings[0]
    return validity.standing(plan, pairing, next(iter(pairing.families)), "main")


def vouch(*words, faults=(), path=Path("runs/validation.json")):
    """Record what such a validation would, without running its cells."""
    validation = plan_validation(words)
    findings = [Finding(t, "main", "", [], None, dict(faults)) for t in validation.targets]
    validity.keep(findings, path, validation.plan.output_dir)
    return validation.targets


def command_in(note):
    return shlex.split(re.search(r": tolman validate (.*)", note)[1])


@pytest.mark.parametrize(
    ("word", "allowed"),
    [
        ("test.settings.probes=2", True),
        ("criteria.main=0.7", True),
        ("test.settings.corridor=middle", False),
        ("criteria.main=0.3", False),
    ],
)
def test_a_change_that_lets_in_a_known_shortcut_gives_no_pass(home, word, allowed):
    found = standing("experiment=t3_shortcut", word)
    assert found["allows_pass"] is allowed
    assert word.partition("=")[0] in found["note"]


def test_an_entry_covers_its_own_family_and_profiles_alone(nothing_shipped):
    test = "experiment=c2_memory"
    (target,) = vouch(test, "envs=[aliased_grid]", path=validity.RECORD)
    assert list(target.pairings) == ["quick", "full"]
    assert standing(test, "envs=[growing_maze]", "envs.growing_maze.variants.side=[7]")[
        "allows_pass"
    ]
    assert not standing(test, "envs=[landmark_grid]", "test.settings.trials=9")["allows_pass"]
    assert not standing(test, "envs=[aliased_grid]", "profile=smoke")["allows_pass"]

    changed = standing(test, "envs=[aliased_grid]", "criteria.main=0.1")
    assert changed["allows_pass"]
    assert changed["note"] == "Validation did not cover the changes to criteria.main."
    vouch(test, "envs=[aliased_grid]", "criteria.main=0.1", faults={"random": "it passes"})
    assert not standing(test, "envs=[aliased_grid]", "criteria.main=0.1")["allows_pass"]


@pytest.mark.slow
def test_under_senses_a_pass_needs_their_entry_and_that_of_perfect_senses(nothing_shipped):
    test, key = ["experiment=c1_habit", "envs=[landmark_grid]"], "envs.landmark_grid.settings"

    def under(*settings):
        return standing(*test, *(f"{key}.{setting}" for setting in settings))

    vouch(*command_in(under("noise=0.1")["note"]))
    half = under("noise=0.1")
    assert not half["allows_pass"]
    vouch(*command_in(half["note"]))
    assert under("noise=0.1")["allows_pass"]
    assert under("noise=0")["allows_pass"]
    lower = under("noise=0.05")
    assert lower["allows_pass"]
    assert "at noise=0.1, not in between" in lower["note"]
    for others in (["noise=0.11"], ["slip=0.05"], ["noise=0.1", "view=pixels"]):
        assert not under(*others)["allows_pass"]

    vouch(*test, f"{key}.noise=0.05", faults={"solver": "c1_habit has no solver"})
    failed = under("noise=0.05")
    assert not failed["allows_pass"]
    assert "c1_habit has no solver" in failed["note"]


@pytest.mark.parametrize("word", ["noise=0.1", "slip=0.1", "view=egocentric", "view=pixels"])
def test_the_shipped_record_covers_the_senses_and_gives_the_stronger_impostor(home, word):
    plain = standing("experiment=t3_shortcut")["entry"]
    found = standing("experiment=t3_shortcut", f"envs.aliased_grid.settings.{word}")
    assert found["allows_pass"]
    assert found["entry"]["solver"]["agent"] == "cartographer"
    assert found["entry"]["best"]["main"]["score"] >= plain["best"]["main"]["score"]


def test_a_superseded_protocol_gives_pass_only_to_its_registrations(nothing_shipped, monkeypatch):
    vouch("experiment=c2_memory")
    plan = make_plan(["experiment=c2_memory", "agents=[]"])
    (pairing,) = plan.pairings
    assert validity.standing(plan, pairing, "", "main")["allows_pass"]
    monkeypatch.setitem(built_in_protocols(), pairing.protocol, "A caveat.")
    assert not validity.standing(plan, pairing, "", "main")["allows_pass"]

    def registered(version):
        own = replace(plan, registration=Mock(frozen={"format": version}))
        return validity.standing(own, pairing, "", "main")["allows_pass"]

    assert (registered(1), registered(2)) == (True, True)
    Path("runs/validation.json").unlink()
    assert (registered(1), registered(2)) == (True, False)


@pytest.mark.parametrize(
    "words",
    [
        ["envs=[drawn]", "envs.drawn.settings.path=my map.txt", "envs.drawn.settings.symbols=null"],
        ["envs=[growing_maze]", "envs.growing_maze.variants.side=[9]", "profile=full"],
        ["envs=[]", "+envs.own._target_=tolman_envs.families.Grids", "envs.own.settings.loops=0.4"],
    ],
)
@pytest.mark.slow
def test_the_command_in_the_note_is_the_one_that_validates_it(nothing_shipped, words):
    shutil.copy(MAP, "my map.txt")
    words = ["experiment=c1_habit", *words]
    before = standing(*words)
    (target,) = vouch(*command_in(before["note"]))
    assert (before["allows_pass"], standing(*words)["allows_pass"]) == (False, True)
    assert target.split == ("test" if "envs=[drawn]" in words else "dev")
    Path("my map.txt").write_text(MAP.read_text().replace(".", "z", 1))
    assert standing(*words)["allows_pass"] == ("envs=[drawn]" not in words)


@pytest.mark.slow
def test_no_cell_is_both_tuned_and_scored_on_and_references_run_once(home):
    validation = plan_validation(["experiment=t1_latent", "envs=[landmark_grid]"])
    target = validation.targets[0]
    trials = Trials(validation.plan, Mock(), Mock())
    seeds = [seeds_for(target, p, n) for p in ("training", "tuning", "scoring") for n in range(9)]
    seeds += [job.cell.seeds for job in validation.plan.test_jobs(target.pairing, "random", 0, {})]
    assert len({each.integer("world") for each in seeds}) == len(seeds)
    assert {each.split for each in seeds} == {"dev"}
    first, second = (
        {job.cell.key: job.cell for job in trials._jobs(Trial(target, "main", "", a, "scoring", 1))}
        for a in ("random", "roamer")
    )
    (shared,) = first.keys() & second.keys()
    assert "mapless" in first[shared].conditions


@pytest.mark.slow
def test_a_study_is_unvalidated_until_its_command_has_run(
    command, nothing_shipped, inline, monkeypatch
):
    monkeypatch.setattr(planning, "MIN_CELLS", 20)
    words = ["experiment=c2_memory", "agents=[]", KEEPER, *inline]
    study = tolman.run(words)
    assert set(study.summary.query("agent == 'mine'").verdict) == {"unvalidated"}
    (found,) = study.manifest["pairings"][0]["validation"]
    assert command("validate", *command_in(found["note"]), "worlds=4", *inline).status == 0

    printed = command("run", *words).out
    again = tolman.load(study.path)
    assert set(again.summary.query("agent == 'mine'").verdict) == {"pass"}
    entry = again.manifest["pairings"][0]["validation"][0]["entry"]
    assert entry in json.loads(Path("runs/validation.json").read_text()).values()
    best = f"Best shortcuts found in validation: score {entry['best']['main']['score']:.2f}"
    for text in (printed, again.report.read_text(), (again.path / "table.tex").read_text()):
        assert best in text


@pytest.mark.slow
def test_a_users_test_keeps_its_verdict_and_meets_the_built_in_solvers(
    command, write, nothing_shipped, monkeypatch
):
    monkeypatch.setattr(planning, "MIN_CELLS", 20)
    monkeypatch.setattr(planning, "MIN_CANDIDATES", 2)
    write("mine.py", "from tolman_experiments.c2_memory import Memory\nclass Mine(Memory): pass")
    text = """
        # @package _global_
        defaults: [override /envs: [landmark_grid]]
        test: {_target_: mine.Mine, settings: {corridor: 4, trials: 12, probes: 2}}
        criteria: {main: 0.99}
    """
    write("conf/experiment/mine.yaml", text)

    def own():
        plan = make_plan(["experiment=mine", "agents=[]"], Path("conf"))
        return validity.standing(plan, plan.pairings[0], "", "main")

    assert own()["allows_pass"]
    assert "has not been validated" in own()["note"]
    small = ["worlds=4", "search.candidates=2", "search.cells=1", "cluster=inline"]
    result = command("validate", "experiment=mine", "--config-dir", "conf", *small)
    assert "There is no solver here" in result.out, "80 cells cannot show a score above 0.99"
    assert re.search(r"roamer +impostor", result.out)
    assert own()["entry"]["valid"] == (result.status == 0)
    assert "has not been validated" not in own()["note"]


JUDGED = [name.rpartition("-")[0] for name, old in built_in_protocols().items() if not old]


@pytest.mark.parametrize(
    ("experiment", "profile"),
    [
        (name, profile)
        for name in JUDGED
        for profile in (["quick"] if name in ("halma", "conan") else planning.PROFILES)
        if name not in ("scaling", "tartarus")
    ],
)
@pytest.mark.slow
def test_the_shipped_record_covers_each_experiments_default_envs(home, experiment, profile):
    words = [f"experiment={experiment}", f"profile={profile}", "conditions=all", "agents=[]"]
    shipped = validity.read(files.BUILT_IN / "validation.json")
    for pairing in make_plan(words).pairings:
        for family in pairing.families.values():
            for condition in {criterion.condition for criterion in pairing.criteria}:
                key = validity.key(pairing, family, profile, condition, "")
                entries = [e for k, e in shipped.items() if k == f"{key} {e['variant']}".strip()]
                assert entries, f"run tolman validate experiment={experiment} --record"
                assert all(entry["valid"] for entry in entries), key
