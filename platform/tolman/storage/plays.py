"""Play files. Each has one sitting of one person; docs/people.md describes their fields."""

import unicodedata
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tolman.errors import InputError, describe
from tolman.storage.files import read_json


class _Model(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")  # A user's scorer may give NaN.


class Episode(_Model):
    """One in which the person acted. `seconds` has each action's time since its screen was drawn.

    A probe also has its `measures`, once it is over. `probe` counts the arm's probes from 1.
    """

    phase: Literal["practice", "probe"]
    actions: list[Any] = []
    rewards: list[float] = []
    seconds: list[float] = []
    path: list[int] = []
    probe: int | None = None
    variant: str | None = None
    labels: dict[str, str | float] = {}
    measures: dict[str, float] | None = None


class World(_Model):
    """One cell, under one condition. With `practice`, it counts towards nothing.

    `scores` has the test's measures for each variant, once the world is finished. `facts` names
    those of `people.facts` that hold in it.
    """

    practice: bool
    split: Literal["dev", "test"]
    seed: int
    world: int
    condition: str
    fingerprints: list[str] = []
    facts: list[str] = []
    episodes: list[Episode] = []
    scores: dict[str, dict[str, float]] = {}


class Check(_Model):
    """One attempt at the questions on the instructions."""

    answers: list[int]
    passed: bool


class Heading(_Model):
    """Who plays what. `settings` are the family's. Format 1 has nothing after them.

    `number` is the person's place in the balanced order, and `sitting` counts their plays of this
    game from 1. `experiment`, `protocol` and `departures` are as in a study's results.
    """

    game: str
    player: str
    started: str
    split: Literal["dev", "test"]
    seed: int
    settings: dict[str, Any]
    experiment: str = ""
    protocol: str | None = None
    departures: list[str] = []
    profile: str | None = None
    env: str | None = None
    variant: str = ""
    test_settings: dict[str, Any] = {}
    conditions: list[str] = ["main"]
    number: int = 0
    sitting: int = 1


class Play(Heading):
    """A sitting at a test: format 2. `responses` has every response in order, with its seconds.

    `plan` has the `seeds` and `worlds` with which its worlds were dealt.
    """

    format: Literal[1, 2] = 2
    plan: dict[str, int] = {}
    finished: bool = False
    checks: list[Check] = []
    worlds: list[World] = []
    responses: list[tuple[Any, float]] = []


class FreePlay(Heading):
    """A sitting at a `Round`, episode after episode: format 1."""

    format: Literal[1] = 1
    episodes: list[dict[str, Any]] = []


def folded(name: str) -> str:
    """Return what stays of a player's name in any case or spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def load_play(path: Path) -> Play | FreePlay:
    """Read a play file of either format. Raises `InputError` if it is neither."""
    content = read_json(path)
    found = content.get("format") if isinstance(content, dict) else None
    if found not in (1, 2):
        raise InputError(f"{path} is not a play file of format 1 or 2")
    try:
        return (FreePlay if found == 1 else Play).model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path} is not a play file: {describe(error)}") from None


def play_text(play: Play | FreePlay) -> str:
    """Return the file's content. Format 1 has only the fields with which it was released."""
    released = {"format", "game", "player", "started", "split", "seed", "settings", "episodes"}
    return play.model_dump_json(include=released if play.format == 1 else None) + "\n"
