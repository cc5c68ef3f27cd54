"""How each kind of task is shown: the map behind it, and what each step adds."""

from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_envs import render
from tolman_envs.conan import art
from tolman_envs.conan.game import TILE, Inquiry
from tolman_envs.conan.questions import ANSWER
from tolman_envs.conan.tiles import LAYERS, SIGHT
from tolman_envs.env import Info, Navigation, Task
from tolman_envs.halma.game import TRIALS, Halma, move_of
from tolman_envs.halma.painter import COLOURS, HINTS
from tolman_envs.senses.wrappers import Egocentric
from tolman_envs.series import Comparison
from tolman_envs.two_step import TwoStepTrial
from tolman_experiments.console import as_url, is_image
from tolman_experiments.sensing import Sensed

DIRECTIONS = ("left", "up", "right", "down")
TURNS = ("turn left", "ahead", "turn right", "turn about")

MAX_TEXT = 200
"""The characters that are kept of an observation or an action that has no picture."""

Token = tuple[str, str]
"""A short text, and the colour behind it."""


class Sight(NamedTuple):
    """An observation, in the terms that the page can draw.

    Attributes:
        tokens: Symbols or digits.
        exits: Whether the way left, up, right and down is open.
        window: If the observation is the map about the agent, its reach in tiles.
        text: Whatever else it holds.
        picture: The number of its image in the film, or −1 if that was not kept.
    """

    tokens: tuple[Token, ...] = ()
    exits: tuple[int, ...] = ()
    window: int = 0
    text: str = ""
    picture: int | None = None


class Pose(NamedTuple):
    """Where a step leaves the agent.

    Attributes:
        place: An index into the map's places.
        via: Where the step landed, if the agent was then put elsewhere.
        heading: The compass direction that it faces, if its view turns with it.
        remark: What there is to say of the step.
    """

    place: int | None = None
    via: int | None = None
    heading: int | None = None
    remark: str = ""


class Stage:
    """Shows any task: on its `sketch` if it has one, and its observations as they come."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @property
    def subject(self) -> Hashable:
        """Equal for tasks that have the same `map`."""
        return id(self.task)

    def map(self) -> dict[str, Any]:
        """What stays the same through an episode."""
        return self.task.sketch() or {}

    def best(self, info: Info, limit: int) -> dict[str, Any]:
        """The best `action` from here, and the `path` of the best ones. This steps the task."""
        first, infos = self.name(self.task.best_action()), [info]
        for _ in range(limit):
            _, _, terminated, truncated, info = self.task.step(self.task.best_action())
            infos.append(info)
            if terminated or truncated:
                break
        return {"action": first, "path": [info["place"] for info in infos if "place" in info]}

    def name(self, action: Any) -> str:
        return f"action {_text(action)}"

    def pose(self, action: Any, info: Info) -> Pose:
        """Called after the reset, with no action, and after each step."""
        return Pose(info.get("place"))

    def image(self, observation: Any) -> NDArray[np.uint8] | None:
        parts = observation.values() if isinstance(observation, dict) else [observation]
        return next(filter(is_image, parts), None)

    def sight(self, observation: Any) -> Sight:
        """All of the observation but its `image`."""
        image = self.image(observation)
        if not isinstance(observation, dict):
            return Sight(text=_text(observation) if image is None else "")
        lines = (f"{key}: {_text(part)}" for key, part in observation.items() if part is not image)
        return Sight(text="\n".join(lines)[:MAX_TEXT])


class MazeStage(Stage):
    """`Navigation`, inside any senses. What is seen is read from the observation, not the world."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        assert isinstance(task.unwrapped, Navigation)
        self.maze, self.place = task.unwrapped, None
        turners = task.translators if isinstance(task, Sensed) else []
        self.body = next((turner for turner in turners if isinstance(turner, Egocentric)), None)
        self.relations = self.maze.world.layout.relations
        self.names = self.relations or (TURNS if self.body else DIRECTIONS)
        if len(turners) > bool(self.body):  # A user's wrapper has changed what actions mean.
            self.names = ()

    @property
    def subject(self) -> Hashable:
        maze, world = self.maze, self.maze.world
        return world.layout, world.symbols.tobytes(), str(world.closed), maze.goal, maze.traps

    def map(self) -> dict[str, Any]:
        world = self.maze.world
        ways = {(min(a, b), max(a, b)) for a, row in enumerate(world.neighbours) for b in row}
        return self.maze.sketch() | {
            "passages": sorted(ways),  # One-way passages too.
            "symbols": [_token(symbol) for symbol in world.symbols.tolist()],
            "traps": sorted(self.maze.traps),
        }

    def name(self, action: Any) -> str:
        return self.names[action] if action in range(len(self.names)) else super().name(action)

    def pose(self, action: Any, info: Info) -> Pose:
        before, self.place = self.place, info.get("place")
        stayed = "stays" if action is not None and self.place == before else ""
        heading = self.body.heading if self.body else None
        return Pose(self.place, None, heading, "slipped" if info.get("slipped") else stayed)

    def sight(self, observation: Any) -> Sight:
        match observation:
            case {"symbol": int() | np.integer() as symbol, "exits": exits, **rest} if not rest:
                tokens, flags = (_token(int(symbol)),), tuple(np.asarray(exits).tolist())
                if len(flags) == len(self.relations):
                    ways = [name for name, way in zip(self.relations, flags, strict=True) if way]
                    return Sight(tokens, text=f"exits: {', '.join(ways)}")
                if len(flags) == len(DIRECTIONS) and {*flags} <= {0, 1}:
                    return Sight(tokens, flags)
        return super().sight(observation)


class SeriesStage(Stage):
    """A choice between two items, shown on their series."""

    task: Comparison

    def map(self) -> dict[str, Any]:
        return {"series": [_token(item) for item in self.task.series], "shown": self.task.shown}

    def name(self, action: Any) -> str:
        return f"picks {self.task.series[self.task.shown[action]]}"

    def pose(self, action: Any, info: Info) -> Pose:
        if action is None:
            return Pose()
        remark = "correct" if action == self.task.best_action() else "wrong"
        return Pose(self.task.shown[action], remark=remark)

    def sight(self, observation: Any) -> Sight:
        return Sight((_token(observation["left"]), _token(observation["right"])))


class TwoStepStage(Stage):
    """The six states as a tree, with what each end pays. Its places are the states' numbers."""

    task: TwoStepTrial

    def map(self) -> dict[str, Any]:
        trial = self.task
        positions = {1: (0, 2), 2: (1, 1), 3: (1, 3), 4: (2, 0), 5: (2, 2), 6: (2, 4)}
        states = [1, *positions]  # There is no state 0.
        return {
            "positions": [positions[state] for state in states],
            "passages": [(here, there) for here, ways in trial.doors.items() for there in ways],
            "symbols": [_token(trial.symbols[state]) for state in states],
            "notes": [(state, f"pays {amount:g}") for state, amount in trial.pays.items()],
        }

    def sight(self, observation: Any) -> Sight:
        doors = ", ".join(map(str, np.flatnonzero(observation["exits"]))) or "none"
        return Sight((_token(observation["symbol"]),), text=f"exits: {doors}")


class HalmaStage(Stage):
    """All three trials. The digits are put in order, which the agent's are not."""

    task: Halma
    place = 0

    def name(self, action: Any) -> str:
        direction, length = move_of(np.asarray(action).tolist())
        return f"{DIRECTIONS[direction]} {length}"

    def pose(self, action: Any, info: Info) -> Pose:
        game, before, self.place = self.task, self.place, self.task.place
        if action is None:
            return Pose(self.place)
        ending = ": goal" if info["goal"] else "" if info["valid"] else ": stays"
        remark = f"trial {info['trial'] + 1}{ending}"
        if game.trial in (info["trial"], TRIALS):
            return Pose(self.place, remark=remark)
        direction, length = move_of(np.asarray(action).tolist())
        landed = game.maze.rays[before][direction][length - 1] if info["valid"] else before
        return Pose(self.place, landed, remark=f"{remark}, restart")

    def sight(self, observation: Any) -> Sight:
        if self.task.painter:
            maze, place = self.task.maze, self.task.place
            return _panel(tuple(sorted(maze.digits(place))), maze.hint(place))
        digits = sorted((c, value) for c, value in observation["digits"].tolist() if value)
        return _panel(tuple(digits), observation["hint"])


class ConanStage(Stage):
    """The scene as tiles. The view is a window on them, in symbols as in pixels."""

    task: Inquiry

    @property
    def subject(self) -> Hashable:
        return self.task.case

    def map(self) -> dict[str, Any]:
        tiles, case = self.task.bordered, self.task.case
        kinds, grid = np.unique(tiles.view(np.uint32), return_inverse=True)
        codes = kinds.view(np.uint8).reshape(-1, len(LAYERS)).tolist()
        return {
            "tiles": grid.reshape(tiles.shape[:2]).tolist(),
            "pictures": [_tile(art.named(own)) for own in codes],
            "avatar": _avatar(),
            "text": "\n· ".join([case.question.template.text, *case.question.choices]),
            "answer": case.question.choices[case.answer],
        }

    def best(self, info: Info, limit: int) -> dict[str, Any]:
        """The oracle answers without a step. What is worth following is the vandal's trail."""
        trail = [self._index(event.at) for event in self.task.case.scene.log]
        return {"path": trail, "name": "the vandal's trail"}

    def name(self, action: Any) -> str:
        choices = self.task.case.question.choices
        return DIRECTIONS[action] if action < ANSWER else f"answers “{choices[action - ANSWER]}”"

    def pose(self, action: Any, info: Info) -> Pose:
        verdict = "correct" if action == ANSWER + self.task.case.answer else "wrong"
        return Pose(self._index(self.task.place), remark=verdict if self.task.answered else "")

    def image(self, observation: Any) -> None:
        return None

    def sight(self, observation: Any) -> Sight:
        return _WINDOW

    def _index(self, tile: tuple[int, int]) -> int:
        return (tile[0] + SIGHT) * len(self.task.bordered) + tile[1] + SIGHT


_WINDOW = Sight(window=SIGHT)
_STAGES: dict[type, type[Stage]] = {
    Comparison: SeriesStage,
    TwoStepTrial: TwoStepStage,
    Halma: HalmaStage,
    Inquiry: ConanStage,
}


def stage_of(task: Task) -> Stage:
    """A user's subclass of a game may change what is seen, so it gets the plain `Stage`."""
    if isinstance(task, Navigation | Sensed):
        return MazeStage(task)
    return _STAGES.get(type(task), Stage)(task)


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = " ".join(np.array2string(value, precision=2, threshold=40).split())
    return str(value)[:MAX_TEXT]


def _css(colour: tuple[int, ...]) -> str:
    return f"#{bytes(colour).hex()}"


@cache
def _token(symbol: int) -> Token:
    return str(symbol), _css(render.colour(symbol))


@cache
def _panel(digits: tuple[tuple[int, int], ...], hint: int) -> Sight:
    inks = list(COLOURS.values())
    text = f"hint: {HINTS[hint - 1]}, for {DIRECTIONS[hint - 1]}" if hint else ""
    return Sight(tuple((str(value), _css(inks[colour])) for colour, value in digits), text=text)


@cache
def _tile(names: tuple[str, ...]) -> str:
    return as_url(art.tile(names, TILE))


@cache
def _avatar() -> str:
    return as_url(np.asarray(art.sprite("detective", TILE)))
