"""The documentation: its examples run as written, and its names and links are real."""

import importlib
import re
import shlex
from pathlib import Path

import gymnasium
import pytest

import tolman
import tolman_envs  # noqa: F401
from tolman.cli.arguments import COMMANDS

pytestmark = pytest.mark.usefixtures("no_mlflow")

ROOT = Path(__file__).parents[1]
SAVED = re.compile(r"Save this as `([^`]+)`[^`]*:\n\n```\w+\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"^tolman (run .*)$", re.MULTILINE)
EXTENDING = (ROOT / "docs/extending.md").read_text()


@pytest.mark.parametrize("line", COMMAND.findall(EXTENDING))
@pytest.mark.slow
def test_an_example_runs(command, write, home, inline, line):
    for name, text in SAVED.findall(EXTENDING):
        write(name, text)
    result = command(*shlex.split(line), *inline, "worlds=1", "search.candidates=1")
    assert result.status == 0, result.out + result.err
    summary = tolman.load(next(home.glob("runs/*/*/manifest.json")).parent).summary
    scores = summary.query("condition == 'main' and measure == 'score'").set_index("agent")["mean"]
    assert scores["random"] < scores["oracle"] == 1


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()
PUBLIC = {
    (module, name)
    for module, names in re.findall(r"^\| `(tolman[\w.]*)` \|([^|]+)\|", REFERENCE, re.MULTILINE)
    for name in re.findall(r"\w+", names)
}


def test_the_reference_lists_what_there_is():
    assert all(hasattr(importlib.import_module(module), name) for module, name in PUBLIC)
    assert {name for module, name in PUBLIC if module == "tolman"} == set(tolman.__all__)
    assert re.findall(r"^\| `tolman (\w+)", REFERENCE, re.MULTILINE) == list(COMMANDS)
    ours = {name for name in gymnasium.registry if name.startswith("tolman/")}
    assert set(re.findall(r"`(tolman/[\w-]+)`", REFERENCE)) == ours


def test_the_examples_import_only_public_names():
    text = "".join(page.read_text() for page in PAGES)
    lines = re.findall(r"^from (tolman\S*) import (.+)", text, re.MULTILINE)
    imported = {(module, name) for module, names in lines for name in names.split(", ")}
    assert ("tolman", "Agent") in imported
    assert imported <= PUBLIC


def test_the_index_lists_every_page():
    listed = re.findall(
        r"^\| \[.+?\]\((.+?)\)", (ROOT / "docs/README.md").read_text(), re.MULTILINE
    )
    assert sorted([*listed, "README.md"]) == sorted(page.name for page in ROOT.glob("docs/*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
