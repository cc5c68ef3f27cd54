"""`baselines=published`, on a small release that is packed here."""

import json
import lzma
import shutil
from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest

import tolman
from tolman.analysis.audit import audit
from tolman.analysis.joining import join
from tolman.analysis.tables import tabulate
from tolman.core import identity
from tolman.core.cell import Outcome
from tolman.errors import InputError
from tolman.planning.request import make_plan
from tolman.report.scoreboard import boards
from tolman.report.sweep import Sweep
from tolman.storage import published as archive
from tolman.storage.cells import Store
from tolman.study import scheduler as scheduling
from tolman.study.packing import pack, thinned
from tolman.study.published import Published, Worlds
from tolman.study.scheduler import Scheduler
from tolman.study.stages import planned_jobs, run_stages
from tolman.tracking.children import Children
from tolman_agents.q_learning import QLearning
from tolman_experiments.seeds import Seeds

SIZE = ["profile=short", "worlds=1", "search.candidates=2", "search.cells=1", "cluster=inline"]
STUDY = ["experiment=t2_detour", *SIZE, "agents=[q_learning]"]
TAKING = [*STUDY, "baselines=published"]
MINE = "+agents.mine._target_=presser.Presser"


def stages(*words):
    """The study's plan, its cells, and its last line of progress."""
    plan, progress = make_plan(words), Mock()
    finished = run_stages(plan, progress, Scheduler(plan, progress))
    return plan, finished, progress.note.call_args.args[0]


def taken(finished):
    return Counter(job.agent for job, outcome in finished if outcome.published)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The plan and the cells of the study that is published, with two seeds filmed."""
    folder = tmp_path_factory.mktemp("release")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, "FOLDER", folder / "baselines")
        plan, finished, _ = stages(*STUDY, f"output_dir={folder}")
        pack("small", STUDY, plan, filmed_seeds=2)
        yield plan, finished


@pytest.fixture(autouse=True)
def _at_home(release, home):
    """Each test has an empty store."""


@pytest.fixture
def own_copy(home, monkeypatch):
    """The published folder, for a test that changes it."""
    monkeypatch.setattr(archive, "FOLDER", shutil.copytree(archive.FOLDER, home / "baselines"))
    return archive.FOLDER


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.xz")}


def test_a_study_that_is_all_published_starts_nothing_and_stores_nothing(
    release, home, monkeypatch
):
    monkeypatch.setattr(scheduling, "start_executor", Mock(side_effect=AssertionError))
    plan, finished, line = stages(*TAKING)
    assert line == "Published cells: 22 of 22."
    assert {job.stage for job, _ in finished} == {"search", "home", "test"}
    assert audit(plan, finished).as_json()["passed"]
    tables = tabulate(finished)
    for name, table in tabulate(release[1]).items():
        kept = table.columns.difference(["cpu_seconds", "path"])
        pd.testing.assert_frame_equal(tables[name][kept], table[kept], check_exact=True)
    assert not list(home.rglob("*.json"))
    usual = make_plan(STUDY)
    assert plan.id != usual.id == release[0].id
    assert not any(map(Published(usual).get, planned_jobs(usual)))


def test_the_release_comes_before_the_store_unless_an_agent_is_rerun(release):
    stored = f"output_dir={release[0].output_dir}"
    assert taken(stages(*TAKING, stored)[1]) == {"random": 5, "q_learning": 12, "oracle": 5}
    _, finished, line = stages(*TAKING, "rerun=[random]")
    assert taken(finished) == {"q_learning": 12, "oracle": 5}
    assert line == "Published cells: 17 of 22. The rest are of random (rerun)."


@pytest.mark.parametrize(
    ("change", "found", "reason"),
    [
        # The second candidate sets it anyway, and so is the same.
        ("+agents.q_learning.settings.history=2", 16, "q_learning (other hyperparameters)"),
        ("+agents.q_learning.fork=replay", 10, "(other conditions"),
        ("+agents.q_learning.isolate=true", 22, ""),
        ("+agents.q_learning.resources.cpus=0.5", 22, ""),
        ("agents=[q_learning,sr]", 22, "sr (not published in this test)"),
        ("seeds=6", 22, "(other seeds or worlds)"),
        ("split=dev", 2, "(the other split)"),
        ("test.settings.runs=3", 5, "(none is published with these settings"),
        ("+envs.landmark_grid.settings.noise=0.1", 5, "(none is published with these settings"),
        ("exploration=own", 5, "(none is published with these settings"),
    ],
)
def test_only_the_very_same_cells_match(change, found, reason):
    published = Published(plan := make_plan([*TAKING, change]))
    jobs = planned_jobs(plan, published)
    assert sum(bool(published.get(job)) for job in jobs) == found
    assert reason in published.summary(jobs)


def test_edited_code_neither_matches_nor_is_packed(monkeypatch):
    entries = identity.released()
    name = "tolman_agents.q_learning.QLearning"
    monkeypatch.setitem(entries, name, entries[name] | {"code": "as it was"})
    plan = make_plan(TAKING)
    jobs = planned_jobs(plan, published := Published(plan))
    assert {job.agent for job in jobs if published.get(job)} == {"random", "oracle"}
    assert "(built-in code has been edited)" in published.summary(jobs)
    with pytest.raises(InputError, match="not as released"):
        pack("edited", STUDY, plan, filmed_seeds=0)


def test_a_subclass_does_not_match(write):
    write("sub.py", "from tolman_agents.q_learning import QLearning\nclass Sub(QLearning): pass")
    plan = make_plan([*TAKING, "agents.q_learning._target_=sub.Sub"])
    jobs = planned_jobs(plan, published := Published(plan))
    assert {job.agent for job in jobs if published.get(job)} == {"random", "oracle"}
    assert published.summary(jobs).endswith("q_learning (not built in).")


def test_other_libraries_match_only_in_the_worlds_that_they_draw_alike(release, monkeypatch):
    def sequence(seeds, purpose, usual=Seeds._sequence):
        differs = (seeds.split, seeds.seed) == ("test", 3)
        return usual(replace(seeds, salt="other") if differs else seeds, purpose)

    monkeypatch.setattr(identity, "version_of", lambda library: "99")
    monkeypatch.setattr(Seeds, "_sequence", sequence)
    plan, finished, line = stages(*TAKING, MINE)
    assert plan.runner != release[0].runner
    run_here = {j.cell.seeds.seed for j, o in finished if j.agent != "mine" and not o.published}
    assert (run_here, taken(finished).total()) == ({3}, 18)
    assert "the worlds come out differently here" in line
    assert audit(plan, finished).as_json()["passed"]

    # Had they been taken on trust, the audit would have withheld every verdict.
    unchecked = Published(make_plan([*TAKING, "dry_run=true"]))
    mixed = [(job, unchecked.get(job) or outcome) for job, outcome in finished]
    assert audit(plan, mixed).checks["same_exploration"].against is None


def test_a_digest_tells_worlds_and_senses_apart_but_not_agents(release):
    cells = {(job.agent, job.cell.seeds.seed): job.cell for job, _ in release[1] if job.cell.curves}
    cell, family = cells["random", 0], cells["random", 0].family
    noisy = replace(cell, family=replace(family, settings=family.settings | {"noise": 0.1}))
    assert Worlds().digest(cell) == Worlds().digest(cells["oracle", 0])
    assert len({Worlds().digest(own) for own in (cell, noisy, cells["random", 1])}) == 3


def test_a_registered_study_takes_no_cell(command):
    assert command("prereg", "freeze", "private.json", *TAKING).status == 0
    plan = make_plan(["prereg=private.json", "baselines=published"])
    assert plan.id == make_plan(["prereg=private.json"]).id
    jobs = planned_jobs(plan)
    assert not any(map(Published(plan).get, jobs))
    lenient = Published(make_plan(TAKING))  # Even so, the salt keeps its test worlds apart.
    assert {job.stage for job in jobs if lenient.get(job)} == {"search", "home"}
    printed = command("run", "prereg=private.json", "baselines=published", "dry_run=true").out
    assert "baselines is ignored" in printed


def test_a_dry_run_counts_them(command):
    printed = " ".join(command("run", *TAKING, MINE, "dry_run=true").out.split())
    assert "agent search home test published stored" in printed
    assert "q_learning 2 5 5 12 0 " in printed
    assert "Published cells: 22 of 27. The rest are of mine (not built in)." in printed
    assert "27 cells, 0 stored." in printed
    assert "counts on" not in printed


def test_a_dry_run_says_that_a_new_candidate_may_win(command):
    printed = " ".join(command("run", *TAKING, "search.candidates=3", "dry_run=true").out.split())
    assert "That counts on the test cells of q_learning." in printed


@pytest.mark.usefixtures("no_mlflow", "blank_figures")
def test_each_output_says_which_is_which(release, home, capsys):
    study = tolman.run([*TAKING, MINE, "seeds=6"])
    printed = " ".join(capsys.readouterr().out.split())
    assert study.succeeded
    assert "q_learning 5 of 6 published 6 0.00" in printed
    assert "mine run 6 0.00" in printed
    origins = study.results.groupby("origin").cell.nunique().to_dict()
    assert origins == {"published": 15, "run": 9}
    assert set(study.search.origin) == {"published"}
    entries = {(e["agent"], e["stage"]): e for e in study.manifest["published"]}
    assert (entries["q_learning", "test"]["cells"], entries["q_learning", "test"]["of"]) == (5, 6)
    processor = entries["q_learning", "home"]["machines"][0]["processor"]
    page, tex = study.report.read_text(), (study.path / "table.tex").read_text()
    assert all(text in page for text in ("5 of 6 published", "of another machine", processor))
    assert r"q\_learning\ddag{}" in tex
    assert "5 of 6" in tex
    assert "\nmine &" in tex
    assert len(list(home.glob("runs/cells/*/*.json"))) == 9

    other = tolman.run([*STUDY, "seeds=6", "agents=[]", "+agents.other._target_=presser.Presser"])
    assert "origin" not in other.results
    (board,) = boards(join([study, other]))
    assert {x.agent: x.origin for x in board.lines}.items() >= {
        ("q_learning", "5 of 6 published"),
        ("other", "run"),
    }
    swept = Sweep([({"baselines": "published"}, study), ({"baselines": "run"}, other)])
    assert list(swept.table.origin[swept.table.agent == "random"]) == ["5 of 6 published", "run"]

    cell = study.results.query("agent == 'q_learning' and seed == 4").cell.iloc[0]
    assert isinstance(study.agent(cell), QLearning)
    study.probes.loc[study.probes.seed == 4, "steps"] += 1
    with pytest.raises(InputError, match=r"not the published agent.*rerun=\[q_learning\]"):
        study.agent(cell)


def test_published_home_tests_alone_add_no_column_to_the_users_tables(release):
    homes = [(job, Published(make_plan(TAKING)).get(job)) for job in release[0].home_jobs()[:1]]
    assert homes[0][1].published
    assert not any("origin" in table for table in tabulate([*homes, *release[1]]).values())


def test_mlflows_runs_are_tagged():
    plan, finished, _ = stages(*TAKING, "worlds=2", "seeds=1", "rerun=[oracle]")
    children = Children(plan)
    tags = {run.name: run.tags for cell in finished for run in children.add(*cell)}
    assert {(own["agent"], own["stage"], own.get("origin")) for own in tags.values()} == {
        ("q_learning", "search", "published"),
        ("q_learning", "test", "1 of 2 published"),
        ("random", "test", "1 of 2 published"),
        ("oracle", "test", None),
    }


def test_packing_what_is_published_changes_no_byte_and_spares_other_studies(release, own_copy):
    before = contents(own_copy)
    (own_copy / "small/stale.00000000.jsonl.xz").touch()
    pack("small", STUDY, make_plan(TAKING), filmed_seeds=2)
    assert contents(own_copy) == before
    pack("bounds", STUDY, make_plan([*TAKING, "agents=[]"]), filmed_seeds=2)
    assert contents(own_copy).items() > before.items()
    with pytest.raises(InputError, match="it has no result"):
        pack("small", STUDY, make_plan([*TAKING, "seeds=6"]), filmed_seeds=2)
    assert contents(own_copy).items() > before.items()


def test_what_is_thinned(release):
    job, outcome = next((j, o) for j, o in release[1] if j.cell.curves and j.cell.seeds.seed == 1)
    assert all(p.actions for p in thinned(job.cell, outcome, 2).record.arms["main"].probes)
    for probe in thinned(job.cell, outcome, 1).record.arms["main"].probes:
        assert (probe.actions, bool(probe.path)) == (None, "entrances" in probe.labels)
    traceback = 'Traceback:\n  File "/home/ada/agent.py"\nFloatingPointError: NaN\n'
    diverged = thinned(job.cell, Outcome(error=traceback, diverged=True), 1)
    assert diverged == Outcome(error="FloatingPointError: NaN", diverged=True)


@pytest.mark.parametrize("content", [b"cut", lzma.compress(json.dumps({"format": 2}).encode())])
def test_a_file_that_cannot_be_read_is_named(own_copy, content):
    next(own_copy.glob("small/t2_detour.*.test.*")).write_bytes(content)
    with pytest.raises(InputError, match=r"t2_detour.* cannot be read.*baselines=run"):
        stages(*TAKING)


@pytest.mark.slow
def test_pretraining_is_run_only_for_cells_that_are_not_published(home, own_copy):
    words = ["experiment=t2_detour", *SIZE, "agents=[episodic]", "audited=false", "seeds=1"]
    words += ["search.candidates=1", "agents.episodic.pretrain={steps:800,checkpoint_every:400}"]
    plan, *_ = stages(*words, "output_dir=theirs")
    pack("pretrained", words, plan, filmed_seeds=0)

    plan, finished, _ = stages(*words, "baselines=published")
    assert all(outcome.published for _, outcome in finished)
    assert audit(plan, finished).checks["pretraining"].passed
    assert not Store(plan.output_dir).checkpoints.exists()

    plan, finished, _ = stages(*words, "baselines=published", "worlds=2")
    run_here = [j.stage for j, o in finished if j.agent == "episodic" and not o.published]
    assert run_here == ["pretrain", "pretrain", "test"]
    assert all(outcome.record for _, outcome in finished)
    assert audit(plan, finished).checks["pretraining"].passed
