"""A report can be read without the manual, in print and in a paper, and its numbers are right."""

import html
import re
from dataclasses import replace
from fnmatch import fnmatch
from itertools import combinations, pairwise

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from playwright.sync_api import sync_playwright

import tartarus_files
from cells import phases
from launches import program
from tolman.analysis.joining import join
from tolman.analysis.statistics import Estimate
from tolman.analysis.tables import trainings
from tolman.config import files
from tolman.core.constructors import build
from tolman.errors import InputError
from tolman.planning.request import make_plan
from tolman.report import latex
from tolman.report.about import about
from tolman.report.figures import scores
from tolman.report.files import styled, write_report
from tolman.report.notices import notices
from tolman.report.panels import Part
from tolman.report.scoreboard import agent_order, boards, parts
from tolman.report.sections import sections
from tolman.report.verdicts import verdict_grid
from tolman.storage.folder import TABLES
from tolman.storage.migrations import with_arms
from tolman_experiments.figures import WIDTH, wrapped
from tolman_experiments.phases import Probe
from tolman_experiments.seeds import Seeds

pytestmark = pytest.mark.xdist_group("detour")

TESTS = sorted({*files.options(files.BUILT_IN, "experiment")} - {"battery", "validation"})


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.read_text())).split())


def unexplained(names, terms):
    return [name for name in names if not any(fnmatch(name, term) for term in terms)]


def as_experiment(study, name):
    """The same study, as if it were of another test."""
    tables = {table: getattr(study, table).assign(experiment=name) for table in TABLES}
    lists = ("pairings", "scenes", "winners", "failures")
    renamed = {key: [e | {"experiment": name} for e in study.manifest[key]] for key in lists}
    config = study.manifest["config"] | {"experiment": name}
    return replace(study, manifest=study.manifest | renamed | {"config": config}, **tables)


@pytest.fixture
def lossy(detour):
    """The study, had `q_learning` crashed on one seed."""
    kept = {
        name: getattr(detour, name).query("agent != 'q_learning' or seed > 0")
        for name in ("results", "probes")
    }
    summary = detour.summary.copy()
    own = summary.agent == "q_learning"
    summary.loc[own, "n"] -= 1
    summary.loc[own & (summary.verdict != ""), "verdict"] = "withheld"
    where = {"experiment": "t2_detour", "env": "landmark_grid", "agent": "q_learning"}
    failure = where | {"stage": "test", "cell": "lost", "error": "MemoryError"}
    check = {"passed": False, "finding": "too few", "withholds": ["q_learning"], "evidence": {}}
    audit = {"passed": False, "checks": detour.audit["checks"] | {"five_seeds": check}}
    manifest = detour.manifest | {"id": "lossy", "failures": [failure]}
    return replace(detour, manifest=manifest, audit=audit, summary=summary, **kept)


@pytest.mark.parametrize("experiment", TESTS)
def test_every_built_in_test_describes_itself(experiment):
    words = [f"experiment={experiment}", "profile=smoke", "agents=[]", "conditions=all"]
    words += tartarus_files.overrides() if experiment == "tartarus" else []
    pairing = make_plan(words).pairings[0]
    test, family = build(pairing.test).miniature(), build(next(iter(pairing.families.values())))
    arms = test.arms(family, Seeds("dev", 0, 0)).values()
    probes = [probe for arm in arms for probe in phases(arm, Probe)]
    told = pairing.about
    assert told["title"]
    assert told["text"]
    assert told["passing"] or not pairing.criteria
    measures = {name for probe in probes for name in probe.scorers} | {"score", *pairing.columns}
    assert unexplained(measures, told["measures"]) == []
    conditions = {*test.conditions, *(probe.variant for probe in probes)} - {"main", None}
    assert unexplained(conditions, told["conditions"]) == []


def test_a_description_changes_no_id():
    words = ["experiment=c2_memory", "agents=[]"]
    plain, retold = make_plan(words), make_plan([*words, "about.title=Cues"])
    assert (retold.id, retold.pairings[0].about["title"]) == (plain.id, "Cues")


def test_t2_is_explained_and_its_maze_marked(detour):
    page = text_of(detour.report)
    for told in (
        "T2 detour, landmark grid",
        "Three routes lead from a fork to the goal.",
        "each place has a symbol of its own",
        "A pass shows that it joined separate recordings",
        "block_b The share of probes under block B",
    ):
        assert told in page
    assert "a mere list of routes" not in page  # That condition was not run.
    scenes = detour.manifest["scenes"]
    assert [s["title"] for s in scenes] == [
        f"Block {b} is right" for b in ("A: route 2", "B: route 3")
    ]
    for scene in scenes:
        routes, (block,) = dict(scene["routes"]), scene["blocks"]
        free = [name for name, places in routes.items() if not {*block} <= {*places}]
        assert free[0] in scene["title"]


def test_a_superseded_protocol_claims_nothing_for_a_pass(detour):
    pairing, *rest = next(parts(detour))
    part = Part(detour, pairing | {"protocol": "t2_detour-v1"}, *rest, [], {})
    assert not any("A pass shows" in paragraph for paragraph in about(part).paragraphs)


def test_compute_counts_each_arm_once_even_if_their_times_tie():
    rows = [("a", "main", 0.1), ("a", "repeated", 0.1), ("a", "fresh", 0.1)]
    rows += [("b", "main", 0.3), ("b", "repeated", 0.3), ("b", "fresh", 0.2)]
    results = pd.DataFrame(rows, columns=["cell", "condition", "cpu_seconds"])
    older = with_arms(results.assign(experiment="t", env="e", steps=10))
    assert older.arm_name.tolist() == ["main", "main", "fresh"] * 2
    assert trainings(older).steps.sum() == 40


def test_compute_agrees_with_the_audit(detour):
    for agent, spent in detour.audit["checks"]["same_budget"]["evidence"].items():
        steps = spent["replay_steps_used"] + spent["practice_steps_used"]
        assert f"{agent} {steps:,}" in text_of(detour.report).partition(" Compute ")[2]


@pytest.mark.parametrize("order", [1, -1])
def test_a_join_takes_the_complete_result(detour, lossy, order):
    joined = join([detour, lossy][::order])
    assert sorted(joined.results.cell) == sorted(detour.results.cell)
    assert sorted(joined.summary.verdict) == sorted(detour.summary.verdict)
    assert (joined.failures, notices(joined), joined.succeeded) == ([], [], True)
    assert len(joined.manifest["scenes"]) == 2


def test_a_join_withholds_only_where_cells_are_lost(detour, lossy):
    joined = join([as_experiment(lossy, "other"), detour])
    assert notices(joined)[-1].endswith("withheld for q_learning in other on landmark_grid.")
    assert set(joined.summary.experiment[joined.summary.verdict == "withheld"]) == {"other"}
    assert not joined.succeeded


def test_an_agents_config_need_agree_only_within_one_test(detour):
    def study(experiment, *words):
        words = [f"experiment={experiment}", "profile=smoke", "envs=[landmark_grid]", *words]
        agents = make_plan([*words, "agents=[cscg]"]).recorded_config["agents"]
        named = as_experiment(detour, experiment)
        named.manifest["config"]["agents"] = detour.manifest["config"]["agents"] | agents
        return named

    t2, other = study("t2_detour"), study("c2_memory")
    assert t2.manifest["config"]["agents"]["cscg"] != other.manifest["config"]["agents"]["cscg"]
    assert set(join([t2, other]).summary.experiment) == {"t2_detour", "c2_memory"}
    pretrained = study("t2_detour", "+agents.cscg.pretrain.steps=0")
    assert len(join([pretrained, other]).manifest["pairings"]) == 2
    with pytest.raises(InputError, match=r'of cscg in t2_detour \(pretrain: null and {"steps": 0'):
        join([t2, pretrained])
    other.manifest["config"]["agents"]["cscg"]["_target_"] = "my.Other"
    with pytest.raises(InputError, match=r"the config of cscg \(_target_: "):
        join([t2, other])


@pytest.mark.usefixtures("blank_figures")
def test_a_second_report_removes_only_the_figures_of_the_first(detour, tmp_path):
    write_report(as_experiment(detour, "other"), tmp_path)
    (tmp_path / "figures/my_own.pdf").write_text("mine")
    write_report(detour, tmp_path)
    expected = {"my_own.pdf", *(path.name for path in detour.path.glob("figures/*.pdf"))}
    assert {path.name for path in tmp_path.glob("figures/*")} == expected
    assert "verdicts.pdf" in expected


def test_the_grid_is_in_latex_with_names_and_criteria(detour):
    grid = latex.render_table(join([detour, as_experiment(detour, "other")])).split("tabular}")[1]
    assert grid.count(r"\shortstack[l]{T2 detour\\landmark grid}") == 2
    assert r"q\_learning & 0.00 not learned & 0.00 not learned \\" in grid
    assert r"score \textgreater{} 0.6" in grid


def test_the_least_gain_is_the_lowest_mean(detour):
    (board,) = boards(detour)
    gains = [Estimate(20, 0.0, -0.3, 0.3), Estimate(20, -0.08, -0.2, 0.04)]
    assert "-0.08 {[}-0.20, 0.04]" in latex._cells(replace(board.lines[1], gains=gains), board)


def test_a_long_name_is_broken_and_loses_nothing():
    assert wrapped("transformer_reasoner", 16) == "transformer_\nreasoner"
    assert wrapped("q_learning") == "q_learning"
    lines = wrapped("x" * 45, 16).splitlines()
    assert ("".join(lines), max(map(len, lines)) <= 16) == ("x" * 45, True)


def test_figures_fit_an_article_and_no_name_overprints(detour):
    agents = agent_order(detour)
    with styled():
        figures = [c.figure for s in sections(detour) for c in s.every_chart if c.figure]
        for figure in (*figures, verdict_grid(list(boards(detour)), agents)):
            FigureCanvasAgg(figure).draw()
            texts = [
                text for text in figure.findobj(Text) if text.get_visible() and text.get_text()
            ]
            assert figure.get_figwidth() <= WIDTH
            assert min(text.get_fontsize() for text in texts) >= 7
            names = [
                t.get_window_extent() for t in texts if t.get_text().replace("\n", "") in agents
            ]
            assert not any(a.overlaps(b) for a, b in combinations(names, 2))
            assert all(-1 <= box.x0 < box.x1 <= figure.bbox.x1 + 1 for box in names)


def test_the_ticks_of_four_gains_stay_apart(detour):
    (board,) = boards(detour)
    criteria = [{"condition": "main", "control": name, "threshold": 0.2} for name in "abcd"]
    gains = [Estimate(5, 0, -reach, reach) for reach in (0.14, 0.38, 0.6, 1)]
    lines = [replace(line, gains=gains) for line in board.lines]
    with styled():
        FigureCanvasAgg(figure := scores(replace(board, criteria=criteria, lines=lines))).draw()
    for axes in figure.axes:
        boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


IN_A_SANDBOX = """page => {
    const src = URL.createObjectURL(new Blob([page], {type: "text/html"}));
    const frame = document.createElement("iframe");
    document.body.append(Object.assign(frame, {sandbox: "allow-scripts", src}));
}"""
"""As MLflow shows an artifact."""


@pytest.mark.slow
def test_in_print_and_inside_mlflow(detour):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 703, "height": 1000})  # A4, less its margins
        page.goto(detour.report.as_uri())
        page.emulate_media(media="print")
        page.evaluate("document.querySelectorAll('details').forEach(d => (d.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") == 703
        ends = page.locator("td").evaluate_all(
            "all => all.map(e => e.getBoundingClientRect().right)"
        )
        assert max(ends) <= 703
        cell = page.locator("#verdicts td.not_learned").first
        assert cell.evaluate("td => getComputedStyle(td).printColorAdjust") == "exact"

        page = browser.new_page()
        page.evaluate(IN_A_SANDBOX, detour.report.read_text())
        frame = page.frame_locator("iframe")
        frame.locator("#label a").click()
        assert abs(frame.locator("#audit").evaluate("h => h.getBoundingClientRect().top")) < 150
        frame.locator("#verdicts td a").first.click()
        assert frame.locator("#alone").is_visible()
        browser.close()
