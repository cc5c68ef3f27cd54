"""People beside the agents. Every play here is a script's, with scores that the test then sets."""

import html
import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from players import play_on
from tolman.analysis.cohorts import read_cohorts
from tolman.analysis.people import with_people
from tolman.analysis.statistics import differences, estimate, scores
from tolman.cli.play import open_lab
from tolman.errors import InputError
from tolman.planning.request import make_plan
from tolman.report import people
from tolman.report.latex import render_table
from tolman.report.scoreboard import boards
from tolman.storage.plays import World, play_text
from tolman_experiments.figures import RouteChoices, Sunburst

FIXTURES = Path(__file__).parents[2] / "fixtures"
NAME = "Ada <b>Byron</b>"

pytestmark = pytest.mark.usefixtures("blank_figures")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A whole sitting at the short T2, with the oracle's moves."""
    with open_lab("t2_detour", ["worlds=1", f"output_dir={tmp_path_factory.mktemp('lab')}"]) as lab:
        return play_on(lab.find(lab.admit(NAME))).play


@pytest.fixture
def sit(played, home):
    """Saves a sitting like `played`. A world is a score, a (condition, measures), or None."""

    def sit(player, *worlds, folder="plays", first=0, **heading):
        own = [played.worlds[0].model_copy(update={"scores": {"": {"score": 0.123}}})]
        for number, world in enumerate(worlds, first):
            condition, measures = world if isinstance(world, tuple) else ("main", {"score": world})
            where = {"split": "test", "seed": 0, "world": number, "condition": condition}
            own.append(
                World(practice=False, scores={} if world is None else {"": measures}, **where)
            )
        count = len(list(home.glob("*/*.json")))
        heading = {"started": f"2026-01-01T00:00:{count:02}+00:00", **heading}
        heading |= {"player": player, "worlds": own, "finished": None not in worlds}
        (path := home / folder / f"{count}.json").parent.mkdir(exist_ok=True)
        path.write_text(play_text(played.model_copy(update=heading)))
        return path

    return sit


def joined(study, *paths):
    return with_people(study, read_cohorts(paths))


def found(study, condition="main", measure="score"):
    rows = study.summary.query("agent == 'people'")
    rows = rows[(rows.condition == condition) & (rows.measure == measure)]
    return [tuple(row) for row in rows[["n", "mean", "low", "high"]].to_numpy()]


def amended(study, **pairing):
    own = study.manifest["pairings"][0] | pairing
    return replace(study, manifest=study.manifest | {"pairings": [own]})


def test_people_are_a_row_everywhere_and_the_study_is_untouched(detour, played, sit, command, home):
    sit("P02", 0.5, 0.0)
    (home / "plays/whole.json").write_text(play_text(played))
    (home / "plays/._whole.json").write_bytes(b"\0")
    before = {path: path.read_bytes() for path in detour.path.rglob("*") if path.is_file()}
    done = command("report", str(detour.path), "plays", "plays/whole.json", "./plays")
    assert done.status == 0, done.err
    assert "2 people, with 3 worlds in all" in done.out
    assert before == {path: path.read_bytes() for path in detour.path.rglob("*") if path.is_file()}

    page, tex = ((home / "report" / name).read_text() for name in ("report.html", "table.tex"))
    assert re.search(r'<td>people</td>\s*<td class="not_judged">0.62<small>not judged', page)
    assert "<td>people</td><td>2 people</td><td>0.62</td>" in page
    assert "agent=q_learning" in page
    assert "agent=people" not in page
    assert "gives no names" not in page
    assert re.search(r"people & 2 people & 0.62 & .* & not judged", tex)
    assert (home / "report/figures/t2_detour-on-landmark_grid-people.pdf").exists()
    summary = pd.read_csv("report/people_summary.csv").query("measure == 'score'")
    assert summary.set_index("agent").loc["people", ["n", "mean"]].tolist() == [2, 0.625]
    assert len(summary) == 1 + (detour.summary.measure == "score").sum()
    each = pd.read_csv("report/people_results.csv")
    assert each[["person", "worlds", "score"]].to_numpy().tolist() == [[1, 2, 0.25], [2, 1, 1]]
    for path in (path for path in (home / "report").rglob("*") if path.is_file()):
        assert not re.search(b"Byron|P02", path.read_bytes())

    assert command("report", str(detour.path), "--output", "report").status == 0
    assert not list((home / "report").rglob("*people*"))


def test_the_person_is_the_unit(detour, sit, home):
    paths = [
        sit("Al Roe", 1.0, 1.0, 1.0),
        sit("alroe", 0.0, first=3, sitting=2),
        sit("B", 0.0, None, None),
        sit("C", 0.5),
        sit("C", 1.0, folder="elsewhere"),
        sit("D", None),
    ]
    older = json.loads(paths[0].read_text())
    older["worlds"][3]["scores"], older["finished"] = {}, False
    (backup := home / "backup.json").write_text(json.dumps(older))
    study = joined(detour, backup, *paths, shutil.copy(paths[2], home / "copy.json"))
    assert found(study) == [estimate(scores([0.75, 0, 0.5]))]
    census = people.census(study.groups[0].cohort)
    for said in (
        "3 people, with 6 worlds in all",
        "6 of practice, 3 not finished, 1 that the same person had met before",
        "Unfinished sittings: 2 of 6",
        "1 person who finished no world",
        "1 person had sat this test before",
        "joins some for 1 name",
    ):
        assert said in census


def test_each_person_weighs_the_same_in_the_figures_of_routes():
    def probes(agent, choices, **rest):
        own = {"agent": agent, "condition": "main", "entrances": "[0, 1, 2]", **rest}
        return [own | {"path": f"[{choice}]", "block": b} for choice in choices for b in "ab"]

    rows = [*probes("people", [1, 1, 1], person=1), *probes("people", [0], person=2)]
    table = pd.DataFrame([*rows, *probes("sr", [1, 1, 1, 0])])
    given = (pd.DataFrame(), table, {}, {"people": {}, "sr": {}})
    assert RouteChoices(*given).draw().axes[0].containers[1].datavalues.tolist() == [0.5, 0.75]
    assert [axes.get_title() for axes in Sunburst(*given).draw().axes] == ["people\n50%", "sr\n25%"]


def test_one_person_has_no_interval_and_no_finished_world_gives_no_row(detour, sit):
    (board,) = boards(joined(detour, sit("A", 1.0, 0.0)))
    assert ["people", "1 person", "0.50", "–"] in [row[:4] for row in board.rows]
    study = joined(detour, sit("B", None))
    assert study.summary.equals(detour.summary)
    assert "no one has a result" in next(people.notices(study))


def test_gains_are_paired_by_person(detour, sit):
    criteria = [{"condition": "main", "control": c, "threshold": 0.2} for c in ("mapless", "fresh")]
    main, fresh = [1.0, 0.5, 0.75], [0.5, 0.0, 0.5]
    paths = [
        sit(str(n), ("fresh", {"score": fresh[n]}), main[n], first=2 * n) for n in range(len(main))
    ]
    study = joined(amended(detour, criteria=criteria), *paths, sit("no control", 0.0))
    assert found(study, "main-fresh") == [estimate(differences(main, fresh))]
    assert found(study)[0][0] == 4
    (paired,) = study.comparisons.query("agent == 'people' or other_agent == 'people'").itertuples()
    assert (paired.other_agent, paired.other_condition, paired.n) == ("people", "fresh", 3)
    assert re.search(r"people & 4 people & 0.56 & [^&]* & 0.42 ", tex := render_table(study))
    assert "That of people leaves out mapless" in tex


def test_people_stand_beside_published_subjects(detour, sit):
    where = detour.summary.iloc[:1][["experiment", "env", "variant"]]
    published = where.assign(group="people", source="a paper", measure="reward", n=88, by="")
    study = replace(detour, animals=published.reindex(columns=detour.animals.columns))
    worlds = [("main", {"score": 0, "reward": 1}), ("main", {"score": 0})]
    table = joined(study, sit("A", *worlds), sit("B", worlds[1])).animals.set_index("measure")
    assert table.loc["reward", ["group", "n"]].to_numpy().tolist() == [
        ["people", 88],
        ["participants", 1],
    ]
    assert table.loc["reward", "mean"].iloc[1] == 1


@pytest.mark.parametrize(
    ("heading", "why"),
    [
        (
            {"protocol": "t2_detour-v3"},
            "protocol is t2_detour-v3 for people and t2_detour-v3+short",
        ),
        ({"env": "aliased_grid"}, "env is aliased_grid for people and landmark_grid for agents"),
        ({"split": "dev"}, "split is dev for people and test for agents"),
        ({"settings": {"side": 5}}, "envs.landmark_grid.settings.side is 5 for people and 6"),
        ({"test_settings": {"runs": 3}}, "test.settings.runs is 3 for people and 4"),
        ({"experiment": "t3_shortcut"}, "no agent here took this test"),
    ],
)
def test_people_with_another_task_are_shown_apart(detour, sit, heading, why):
    study = joined(detour, sit("A", 1.0), sit("B", 0.0, **heading))
    beside, apart = boards(study)
    assert [(x.n, x.mean) for x in beside.lines if x.agent == "people"] == [(1, 1)]
    assert [(x.agent, x.n, x.mean) for x in apart.lines] == [("people", 1, 0)]
    assert apart.pairing["env"].endswith(", apart")
    assert ["stand alone" in board.provenance for board in (beside, apart)] == [False, True]
    (notice,) = people.notices(study)
    assert why in notice
    assert why.split()[-1] in render_table(study).split("\n{")[0]


@pytest.mark.parametrize(
    "words",
    [
        ["t2_detour", "protocol=t2_detour-v2", "split=dev", "envs.landmark_grid.settings.slip=0.1"],
        ["t5_transitive", "test.settings.repeats=3", "envs.relational.variants.kind=[chain]"],
    ],
)
def test_the_command_gives_agents_the_task_of_the_people(words, home):
    with open_lab(words[0], [*words[1:], "worlds=1"]) as lab:
        lab.admit("A")
    (cohort,) = read_cohorts(home.glob("runs/play/*/*.json"))
    plan, task = make_plan([*shlex.split(cohort.command)[2:], "agents=[]"]), cohort.task
    (pairing,) = plan.pairings
    assert (pairing.protocol, pairing.env) == (task.protocol, task.env)
    assert (pairing.test.settings, plan.config.split) == (task.test_settings, task.split)
    assert [family.settings for family in pairing.families.values()] == [task.settings]


def test_free_play_of_format_1_is_included_beside_a_study_of_format_1(command, home):
    def save(game, player, settings, *episodes):
        moves = {"actions": [0], "rewards": [0.0], "seconds": [1.5]}
        about = {"game": game, "player": player, "started": "2026-01-01T00:00:00+00:00"}
        about |= {"split": "dev", "seed": 7, "settings": settings}
        saved = {"format": 1, **about, "episodes": [moves | episode for episode in episodes]}
        (home / "play" / game).mkdir(parents=True, exist_ok=True)
        (home / "play" / game / f"{player}.json").write_text(json.dumps(saved))

    def case(right):
        measures = {"accuracy": right, "steps_used": 12}
        return {"measures": measures, "template": "aim", "decidable": True}

    save("conan", "A", {}, case(1.0), case(1.0), case(0.0), case(0.0) | {"measures": None})
    save("conan", "B", {}, case(0.0))
    mazes = [{"measures": {"first_steps": n}, "map_shown": n == 3} for n in (3, 10, 20)]
    save("halma", "A", {"max_opt_len": 3}, *mazes)
    (study,) = FIXTURES.glob("format_1/t2_detour/*")
    done = command("report", str(study), "play")
    assert done.status == 0, done.err
    rows = pd.read_csv("report/people_summary.csv").query("agent == 'people' and n > 0")
    rows = rows.set_index(["experiment", "env", "variant", "measure"])[["n", "mean"]]
    assert rows.loc["conan", "free play", "goal", "score"].tolist() == [2, pytest.approx(1 / 3)]
    assert rows.loc["halma", "free play", "new", "first_steps"].tolist() == [1, 15]
    page = html.unescape((home / "report/report.html").read_text())
    for said in ("files are of format 1", "do not give: score", "1 shown with a map"):
        assert said in page
    assert "tolman run experiment=halma profile=short" in page


def test_a_sealed_study_stays_sealed_and_its_registration_covers_no_people(detour, sit):
    hidden = [{"condition": "main", "control": None, "threshold": None}]
    study = amended(detour, criteria=hidden, mastery=None)
    study = replace(study, manifest=study.manifest | {"sealed": True, "commitment": "abc"})
    tex = render_table(joined(study, sit("A", 1.0), sit("B", 1.0)))
    assert "The criteria are sealed" in tex
    assert "The registration does not cover people" in tex
    assert re.search(r"people & 2 people & 1.00 & .* & not judged", tex)


def test_bad_input_is_named_and_nothing_is_written(detour, sit, command, home):
    def error(*words):
        done = command("report", *map(str, words))
        assert (done.status, (home / "report").exists()) == (2, False)
        return done.err

    path = sit("A", 1.0)
    assert "tolman run experiment=t2_detour profile=short" in error("plays")
    assert "holds a study" in error(detour.path, "plays", "--output", detour.path)
    assert "Studies inside it" in error(detour.path.parent, "plays")
    config = detour.manifest["config"] | {"agents": {"people": {}}}
    with pytest.raises(InputError, match="an agent called 'people'"):
        joined(replace(detour, manifest=detour.manifest | {"config": config}), path)
    path.write_text(path.read_text()[:100])
    assert str(path) in error(detour.path, "plays")
