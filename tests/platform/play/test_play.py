"""`tolman play`, in a real browser."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect, sync_playwright

from launches import program
from tolman.cli.play import start_session
from tolman.play.server import Console

expect.set_options(timeout=120_000)  # Keys are sent faster than a busy machine answers them.

NAME = "<img src=x onerror=alert(1)> Zoë"
ARROWS = ["ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown"]
TOLMAN = [sys.executable, "-c", "import sys, tolman.cli; sys.exit(tolman.cli.main())"]


@contextmanager
def playing(*words):
    """The command, and a browser at the address that it prints."""
    command = [*TOLMAN, "play", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=program("chromium"))
                page, faults = browser.new_page(), []
                page.on("pageerror", faults.append)
                page.goto(address)
                expect(page.locator("body")).to_have_attribute("data-turn", "0")
                yield page
                browser.close()
            assert faults == []
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0


def saved(home, game="halma"):
    (path,) = home.glob(f"runs/play/{game}/*.json")
    return json.loads(path.read_text())


@pytest.mark.slow
def test_a_person_plays_a_whole_episode_of_halma(home):
    twin = start_session("halma", [], None, "", 5).round.game

    def counters():
        return [int(text) for text in page.locator(".counters dd").all_inner_texts()]

    with playing("halma", "--seed", "5", "--player", NAME) as page:
        assert page.locator("#player").inner_text() == NAME
        assert counters() == [200, 3, 500]
        assert page.evaluate("[$('panel').naturalWidth, $('map').naturalWidth > 0]") == [128, True]

        for label in ("↑", "••", "Undo", "end"):
            page.get_by_role("button", name=label, exact=True).click()
        assert page.locator("#move span").all_inner_texts() == ["↑", "end", "end", "end"]
        page.get_by_role("button", name="Move").click()
        expect(page.locator("#earlier figcaption")).to_have_text("↑stayed")
        assert counters() == [199, 3, 499]
        assert saved(home)["episodes"][0]["measures"] is None

        taken = [[1, 0, 0, 0]]
        while twin.trial < 3:
            taken.append(twin.best_action().tolist())
            twin.step(taken[-1])
            for key in (ARROWS[taken[-1][0]], *map(str, taken[-1][1:]), "Enter"):
                page.keyboard.press(key)
        score = twin.fewest_steps + 1 / 3
        expect(page.locator("#score")).to_have_text(f"steps per trial: {score:.2f}")
        assert page.locator("#earlier img").count() == page.locator("#trials li").count() == 3

        with page.expect_response("**/next") as response:
            page.keyboard.press("n")
        expect(page.locator("#episode")).to_have_text("2")
        expect(page.locator("#map")).to_be_hidden()
        view = response.value.json()["view"]
        assert view.pop("panel").startswith("data:image/png")
        assert view == {
            "earlier": [],
            "map": None,
            "primitives": 3,
            "left": {"trial": 200, "trials": 3, "episode": 500},
            "trials": [],
        }

    kept = saved(home)
    (episode,) = kept["episodes"]
    assert (kept["format"], kept["player"], kept["seed"]) == (1, NAME, 5)
    assert episode["actions"] == taken
    assert episode["measures"]["steps_per_trial"] == pytest.approx(score)


@pytest.mark.slow
def test_a_person_plays_a_case_of_conan_and_is_then_shown_what_happened(home):
    twin = start_session("conan", ["output_dir=twin"], None, "", 4)
    case, walk = twin.round.inquiry.case, twin.round.inquiry.case.scene.trail
    hidden = twin.state()["view"]
    assert hidden.keys() == {"sight", "question", "choices", "left", "knowledge", "solution"}
    assert hidden["solution"] is None

    with playing("conan", "--seed", "4") as page:
        assert page.locator("#question").inner_text() == case.question.template.text
        for move in walk:
            page.keyboard.press(ARROWS[move])
            twin.act(move)
        expect(page.locator("#left")).to_have_text(str(400 - len(walk)))
        assert page.locator("#sight").get_attribute("src") == twin.state()["view"]["sight"]
        expect(page.locator("#map")).to_be_hidden()

        page.locator("#choices button").nth(case.answer).click()
        expect(page.locator("#score")).to_have_text("accuracy: 1")
        expect(page.locator("#verdict")).to_contain_text("Right.")
        expect(page.locator("#map")).to_have_js_property("naturalWidth", 64 * 16)
        assert " ".join(case.scene.script.aim) in page.locator("#aim").inner_text()
        assert page.locator("#story li").count() > 1

    (episode,) = saved(home, "conan")["episodes"]
    assert episode["measures"] == {"accuracy": 1, "steps_used": len(walk)}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/act", {"turn": 0, "action": [9, 9, 9, 9]}, {}, 400),
        ("/act", [], {}, 400),
        ("/next", {"turn": 0}, {}, 400),
        ("/act", {"turn": 1, "action": [0, 1, 0, 0]}, {}, 409),
        ("/act", {"turn": 0, "action": [0, 1, 0, 0]}, {"Content-Type": "text/plain"}, 403),
        ("/act", {"turn": 0, "action": [0, 1, 0, 0]}, {"Host": "elsewhere.example"}, 403),
    ],
)
def test_a_request_that_is_no_move_changes_nothing(home, path, body, headers, status):
    session = start_session("halma", [], None, "", 0)
    before = session.state()
    with Console(session, 0) as console:
        threading.Thread(target=console.handle_request).start()
        address = f"http://127.0.0.1:{console.server_port}{path}"
        headers = {"Content-Type": "application/json"} | headers
        with pytest.raises(HTTPError, match=str(status)):
            urlopen(Request(address, json.dumps(body).encode(), headers))
    assert session.state() == before


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["halmo"], "mean 'halma'"),
        (["t2_detour"], "there is no game"),
        (["halma", "envs=[aliased_grid]"], "HALMA's own mazes"),
        (["halma", "--port", "99999"], "--port"),
    ],
)
def test_bad_input(command, words, named):
    result = command("play", *words)
    assert result.status == 2
    assert named in result.err
