"""The replay shows what happened: checked in a browser, against an agent's own diary."""

import json
import pickle
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageSequence
from playwright.sync_api import sync_playwright

import tolman
from launches import program
from tolman.cli import main
from tolman.report.replay.files import write_replay
from tolman.report.replay.links import address
from tolman.study import pipeline
from tolman_envs.conan import art
from tolman_envs.conan.game import TILE
from tolman_envs.halma.painter import COLOURS

pytestmark = pytest.mark.slow

NAME = "=</script><img src=x onerror=alert(1)> ..%2F&agent=é#"
FORMAT_1 = next((Path(__file__).parents[2] / "fixtures/format_1").glob("t2_detour/*"))
MODULE = """
import pickle, random
import gymnasium
from tolman import Agent
from tolman_envs.env import Task
from tolman_experiments.phases import Arm, Probe, Test, reward

class Diarist(Agent):
    '''Acts at random, and writes down all that it is shown in a probe.'''

    diary = None

    def begin(self, observation, context):
        self.diary = [observation] if context.mode == "probe" else None

    def observe(self, step):
        if self.diary:
            self.diary.append(step.next_observation)

    def act(self, observation):
        return self.action_space.sample()

    def close(self):
        with open("diaries", "ab") as file:
            pickle.dump(self.diary, file)

class Counter(Task):
    fingerprint = "counter"
    observation_space, action_space = gymnasium.spaces.Discrete(10**9), gymnasium.spaces.Discrete(2)

    def __init__(self, seeded):
        self.seeded = seeded

    def best_action(self):
        return 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        seen = self.np_random.integers(10**9) if self.seeded else random.randrange(10**9)
        return int(seen), float(action), False, False, {}

class Counting(Test):
    def arms(self, family, seeds):
        return {"main": Arm([Probe(Counter(s), [0], 3, {"score": reward}) for s in (True, False)])}
"""
GRID = "envs.aliased_grid.settings"
STUDIES = {
    "turning": [
        *("experiment=t2_detour", "seeds=2"),
        *(f"{GRID}.noise=0.3", f"{GRID}.slip=0.2", f"{GRID}.view=egocentric"),
    ],
    "pixels": ["experiment=t3_shortcut", f"{GRID}.noise=0.3", f"{GRID}.view=pixels"],
    "series": ["experiment=t5_transitive"],
    "halma": ["experiment=halma", "test.settings.probes=1", "test.settings.practice=0"],
    "conan": [
        *("experiment=conan", "envs=[conan,conan_visual]", "conditions=[main,follower]"),
        *("test.settings.cases=6", "test.settings.probes=1", "test.settings.practice=0"),
    ],
    "payments": ["experiment=revaluation"],
    "own": ["experiment=counting"],
}

PLAYED = """async (pictures) => {
  const [take] = player.takes, found = [];
  for (const moment of take.moments.slice(take.start)) {
    const picture = pictures && pictureOf(take, moment);
    const context = picture && new OffscreenCanvas(picture.width, picture.height).getContext("2d");
    if (picture) context.drawImage(picture, 0, 0);
    const pixels = picture && context.getImageData(0, 0, picture.width, picture.height).data;
    found.push({ ...moment, picture: picture && pixels.join() });
  }
  return JSON.stringify([found, take.control - take.start]);
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs one of `STUDIES` without MLflow, and all but the first without their reports."""
    home = tmp_path_factory.mktemp("café work")
    (home / "diarist.py").write_text(MODULE)
    (home / "conf/agents").mkdir(parents=True)
    (home / "conf/agents/odd.yaml").write_text(f"'{NAME}': {{_target_: diarist.Diarist}}")
    (home / "conf/experiment").mkdir()
    (home / "conf/experiment/counting.yaml").write_text(
        "# @package _global_\ndefaults: [override /envs: [landmark_grid]]\n"
        "test: {_target_: diarist.Counting}"
    )

    def run(name, *more):
        words = ["profile=smoke", "seeds=1", "agents=[odd]", "cluster=inline", *STUDIES[name]]
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(home)
            patch.setattr(sys, "path", list(sys.path))
            patch.setattr(pipeline, "Mirror", MagicMock())
            patch.setattr(Figure, "savefig", MagicMock())
            patch.setattr(Figure, "get_layout_engine", lambda _: None)
            if name != "turning" or more:
                patch.setattr(pipeline, "write_report", MagicMock())
            study = tolman.run([*words, *more], config_dir="conf")
        if (home / "diaries").exists() and not more:
            (home / "diaries").rename(study.path.parent / "diaries")
        (home / "diaries").unlink(missing_ok=True)
        return study

    yield run
    sys.modules.pop("diarist", None)


@pytest.fixture(scope="module")
def study(run):
    return run("turning")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """A laptop's, which must meet no error and ask for nothing but files."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))
    yield page
    page.close()
    assert not faults


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")


def visit(page, folder, **choices):
    url = f"{folder.as_uri()}/{address(**choices)}"
    if page.url.partition("#")[0] == url.partition("#")[0]:
        page.evaluate("url => (history.replaceState(null, '', url), follow())", url)
    else:
        page.goto(url)
    settled(page)


def play(page, study, row, *, pictures=False):
    """The moments of a row of probes.csv from the lead-in on, and the places of its own steps."""
    names = ["experiment", "env", "variant", "agent", "condition", "seed", "world", "probe"]
    visit(page, study.path, **{name: getattr(row, name) for name in names})
    moments, control = json.loads(page.evaluate(PLAYED, pictures))
    assert len(moments) == control + 1 + row.steps
    assert page.locator(".notice:visible").all_inner_texts() == []
    return moments, [moment.get("via", moment.get("place")) for moment in moments[control:]]


def diaries(study):
    """The observations of each of the Diarist's probes in this study's experiment."""
    found = []
    with (study.path.parent / "diaries").open("rb") as file:
        while file.peek():
            found.append(pickle.load(file))
    return list(filter(None, found))


def rows_of(study, agent=NAME):
    return list(study.probes[study.probes.agent == agent].itertuples())


def texts(moment):
    return [int(text) for text, _ in moment["sight"].get("tokens", ())]


def image(moment, shape):
    return np.fromstring(moment["picture"], int, sep=",").reshape(*shape[:2], 4)[..., :3]


def test_noise_slips_and_turns_are_shown_as_they_were_met(study, page):
    met = [[[o["symbol"], *o["exits"]] for o in diary] for diary in diaries(study)]
    remarks = set()
    for row in rows_of(study):
        moments, places = play(page, study, row)
        assert [texts(m) + m["sight"]["exits"] for m in moments] in met
        assert places == json.loads(row.path)
        positions = np.array(page.evaluate("player.takes[0].map.positions"))
        moves = np.diff(positions[[m["place"] for m in moments]], axis=0).tolist()
        for move, moment in zip(moves, moments[1:], strict=True):
            facing = [[0, -1], [-1, 0], [0, 1], [1, 0]][moment["heading"]]
            assert move == ([0, 0] if "remark" in moment else facing)
            remarks.add(moment.get("remark"))
    assert remarks == {None, "slipped", "stays"}

    row = rows_of(study, "oracle")[-1]
    _, places = play(page, study, row)
    assert page.evaluate("player.takes[0].best.path") == places


def test_pixels_are_those_that_were_seen(run, page):
    study = run("pixels")
    met, row = diaries(study), rows_of(study)[-1]
    moments, places = play(page, study, row, pictures=True)
    shown = [image(moment, (16, 16)) for moment in moments]
    assert any(np.array_equal(shown, diary) for diary in met)
    assert places == json.loads(row.path)
    closed, opened = page.evaluate("changes(player.takes[0]).map((passages) => passages.length)")
    assert min(closed, opened) > 8


def test_a_choice_between_items(run, page):
    study = run("series")
    met = [[o["left"], o["right"]] for o, _ in diaries(study)]
    for row, pair in zip(rows_of(study)[:8], met, strict=False):
        (before, after), _ = play(page, study, row)
        assert texts(before) == pair
        correct = np.nanmax([row.score, row.mastery, row.end_pairs])
        assert after["remark"] == ("correct" if correct else "wrong")


def test_revaluation_shows_each_ends_payment(run, page):
    study = run("payments")
    met, row = [[o["symbol"] for o in own] for own in diaries(study)], rows_of(study)[-1]
    moments, places = play(page, study, row)
    assert [texts(moment)[0] for moment in moments] in met
    assert places == json.loads(row.path)
    notes = dict(page.evaluate("player.takes[0].map.notes"))
    assert notes[places[-1]] == f"pays {moments[-1]['reward'] or 0}"


def test_halma_through_all_three_trials(run, page):
    study, inks = run("halma"), [f"#{bytes(ink).hex()}" for ink in COLOURS.values()]
    met = [
        [[[str(value), inks[c]] for c, value in sorted(o["digits"].tolist()) if value] for o in own]
        for own in diaries(study)
    ]
    row, best = rows_of(study)[0], rows_of(study, "oracle")[0]
    moments, places = play(page, study, row)
    assert [moment["sight"]["tokens"] for moment in moments] in met
    assert places[: len(path := json.loads(row.path))] == path  # That is the first trial.
    start, *trial = json.loads(best.path)
    assert play(page, study, best)[1] == [start, *trial * 3]


def test_conans_window_is_the_view(run, page):
    study = run("conan")
    met = diaries(study)
    for env in ("conan", "conan_visual"):
        rows = [row for row in rows_of(study) if (row.env, row.condition) == (env, "follower")]
        moments, _ = play(page, study, rows[0], pictures=False)
        page.evaluate("player.takes[0].moments.splice(0, player.takes[0].moments.length - 4)")
        shown = [image(m, (108, 108)) for m in json.loads(page.evaluate(PLAYED, True))[0]]
        key = "view" if env == "conan" else "pixels"
        diary = next(own for own in met if key in own[0] and len(own) == len(moments))
        seen = [o[key] if key == "pixels" else art.picture(o[key], TILE) for o in diary[-4:]]
        apart = np.abs(np.subtract(shown, seen))
        if key == "view":  # The codes do not have the detective.
            apart[:, 48:60, 48:60] = 0
        assert apart.max() <= 2  # The browser blends the detective's edge in its own way.


def test_a_users_task_plays_as_text_unless_it_cannot_be_repeated(run, page):
    study = run("own")
    met, (seeded, _) = diaries(study), rows_of(study)
    moments, _ = play(page, study, seeded)
    assert [int(moment["sight"]["text"]) for moment in moments] in met
    visit(page, study.path, agent=NAME, probe=1)
    assert "this probe went differently" in page.inner_text("figcaption")
    assert page.evaluate("player.takes[0].moments.some((moment) => moment.sight)") is False


def test_from_a_score_to_a_step_by_keyboard_alone(study, page):
    page.goto(study.report.as_uri())
    score = page.locator("#verdicts tr", has_text=NAME).locator("a")
    while not score.evaluate("link => link === document.activeElement"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    settled(page)
    assert page.input_value("#agent") == NAME
    cells = study.results[study.results.agent == NAME].sort_values(["score", "mastery"])
    listed = [text.split(",")[0] for text in page.locator("#cell option").all_inner_texts()]
    assert listed == [f"{cell.score:.2f} · seed {cell.seed}" for cell in cells.itertuples()]

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            settled(page)
        return page.text_content("#spoken")

    press(*["Tab"] * 6, "ArrowDown", "ArrowDown", "ArrowDown")
    assert press("0", "ArrowRight").count("Step 1 of") == 2
    assert "; oracle. Lead-in" in press("ArrowLeft", "ArrowLeft")
    assert "recording 1 of" in press("Home")
    first = page.input_value("#probe")
    press("n")
    assert page.input_value("#probe") != first
    press("Shift+N", "Tab", "0", " ")
    page.wait_for_function("player.t > 2")
    spoken = press(" ")
    page.wait_for_url(f"**step={page.evaluate('player.t')}")
    page.reload()
    settled(page)
    assert (page.text_content("#spoken"), page.input_value("#cell")[:13]) == (spoken, listed[1])


def test_a_failures_share_leads_to_those_probes(study, page):
    page.goto(study.report.as_uri())
    share = page.locator(".failures tr", has_text=NAME).locator("a").first
    link = share.get_attribute("href")
    share.click()
    settled(page)
    measure, failure = page.input_value("#failure").split(": ")
    assert f"measure={measure}&" in link
    rows = [row for row in rows_of(study) if row.failure == failure]
    seed = page.evaluate("Number(chosen.seed)")
    listed = page.locator("#probe option").all_inner_texts()
    assert page.locator("#cell option").count() == len({row.seed for row in rows})
    assert {int(text.split(":")[0]) for text in listed} == {r.probe for r in rows if r.seed == seed}
    assert all(text.endswith(failure) for text in listed)


def test_one_name_in_both_measures_opens_two_lists(study, page, tmp_path):
    probes = study.probes.assign(failure="erred")
    write_replay([replace(study, probes=probes)], tmp_path)
    own = probes.query("agent == @NAME and condition == 'main' and seed == 0")
    for measure, rows in [("mastery", own.mastery.notna()), ("score", own.mastery.isna())]:
        visit(page, tmp_path, agent=NAME, seed=0, measure=measure, failure="erred")
        listed = page.locator("#probe option").all_inner_texts()
        assert sorted(int(text.split(":")[0]) for text in listed) == own.probe[rows].tolist() != []


def test_what_stands_beside_a_score_is_on_the_page_and_in_what_it_saves(study, page, tmp_path):
    entry = {"experiment": "t2_detour", "env": "aliased_grid", "agent": NAME, "steps": 2_000_000}
    entry |= {"solver_actions": 1, "outside_weights": ["its config says so"]}
    write_replay([replace(study, manifest=study.manifest | {"pretraining": [entry]})], tmp_path)
    marks = "Pre-training: 2,000,000 steps, imitating a solver, unaudited weights"
    visit(page, tmp_path, agent=NAME)
    assert page.inner_text("#marks") == marks
    visit(page, tmp_path, agent="oracle", other=NAME)
    assert page.inner_text("#marks") == ""
    drawn = page.evaluate(
        """() => { const drawn = [];
        CanvasRenderingContext2D.prototype.fillText = function (text) {
          drawn.push([text, this.measureText(text).width <= ROOM]);
        };
        player.savePng();
        return drawn; }"""
    )
    assert drawn.count([marks, True]) == 1


def test_space_plays_after_a_click_and_presses_a_button_reached_by_keyboard(study, page):
    visit(page, study.path, agent="oracle", step=0)
    page.click("#on")
    page.keyboard.press(" ")
    assert page.inner_text("#play") == "Pause"
    for key in (" ", "0"):
        page.keyboard.press(key)
    page.focus("#back")
    for _ in range(2):
        page.keyboard.press(" ")
    assert (page.evaluate("player.t"), page.inner_text("#play")) == (-2, "Play")


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (375, 667)])
def test_it_fits_the_screen(study, page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    visit(page, study.path, agent=NAME, other="oracle")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.locator("canvas").first.scroll_into_view_if_needed()
    for box in (page.locator(shown).first.bounding_box() for shown in ("canvas", "#step")):
        assert 0 <= box["y"] < box["y"] + box["height"] <= height + 1


def test_a_saved_animation_has_the_pages_frames(study, page, tmp_path):
    visit(page, study.path, agent="oracle", other="oracle")
    page.evaluate("player.seek(player.first + 4)")
    saved = {}
    for kind in ("gif", "png"):
        with page.expect_download() as download:
            page.click(f"#{kind}")
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        saved[kind] = Image.open(path)
    *others, last = (np.array(f.convert("RGB"), int) for f in ImageSequence.Iterator(saved["gif"]))
    drawn = page.evaluate(
        """() => { const canvas = element("canvas"), { takes, t } = player;
        const context = drawSheet(canvas, takes, takes, t, 1);
        return context.getImageData(0, 0, canvas.width, canvas.height).data.join(); }"""
    )
    apart = np.abs(image({"picture": drawn}, last.shape) - last).max(axis=2)
    assert len(others) == 4
    assert apart.max() < 32  # A palette has only 255 colours.
    assert saved["png"].size == tuple(4 * side for side in saved["gif"].size)


def test_joined_studies_play_side_by_side_from_the_joined_folder(run, study, page, tmp_path):
    other = run("turning", "agents=[]", "+agents.second._target_=diarist.Diarist")
    copies = [shutil.copytree(s.path, tmp_path / s.path.name) for s in (study, other)]
    for copy in copies:
        shutil.rmtree(copy / "replay")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tolman.report.files.write_report", MagicMock())
        assert main(["report", *map(str, copies), "--output", str(tmp_path / "both")]) == 0
        films = copies[0] / "films.jsonl.gz"
        films.write_bytes(films.read_bytes()[:-100])
        assert main(["report", str(copies[0])]) == 2
    for copy in copies:
        shutil.rmtree(copy)
    visit(page, tmp_path / "both", agent=NAME, other="second")
    assert page.evaluate("player.takes.map((take) => [take.row.agent, take.missing])") == [
        [NAME, ""],
        ["second", ""],
    ]
    visit(page, tmp_path / "both", agent="third")
    assert "lacks what the link asks for (agent)" in page.inner_text("#notice")


def test_a_cell_stored_without_actions_keeps_its_path_until_it_is_run_again(run, page):
    words = ["pixels", "agents=[]", "output_dir=older"]
    study = run(*words)
    for path in study.path.parents[1].glob("cells/*/*.json"):
        stored = json.loads(path.read_text())
        for probe in stored["outcome"]["record"]["arms"]["main"]["probes"]:
            del probe["actions"], probe["seen"]
        path.write_text(json.dumps(stored))
    row = rows_of(run(*words), "oracle")[-1]
    visit(page, study.path, agent="oracle", probe=row.probe)
    moments, control = json.loads(page.evaluate(PLAYED, False))
    assert [moment["place"] for moment in moments[control:]] == json.loads(row.path)
    assert ["sight" in moment for moment in moments] == [n <= control for n in range(len(moments))]
    assert "actions were not recorded" in page.inner_text("figcaption")
    page.goto("about:blank")
    play(page, run(*words, "rerun=[oracle]"), row)


def test_format_1_plays_its_paths_and_says_what_is_missing(page, tmp_path, monkeypatch):
    monkeypatch.setattr("tolman.report.files.write_report", MagicMock())
    assert main(["report", str(FORMAT_1), "--output", str(tmp_path)]) == 0
    rows = rows_of(tolman.load(FORMAT_1), "q_learning")
    for row, lacking, drawn in [
        (rows[4], "saw.", ["blocks", "positions"]),
        (rows[0], "walls, blocks and goal.", ["positions"]),
        (rows[-1], "this probe's map.", []),
    ]:
        visit(page, tmp_path, agent="q_learning", seed=row.seed, world=row.world, probe=row.probe)
        take = page.evaluate("player.takes[0]")
        assert [moment["place"] for moment in take["moments"]] == json.loads(row.path)
        assert lacking in page.inner_text("figcaption")
        assert sorted(take["map"].keys() & {"blocks", "positions"}) == drawn
