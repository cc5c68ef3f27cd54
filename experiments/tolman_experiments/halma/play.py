"""HALMA for a human player."""

import base64
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tolman_envs.halma.game import EPISODE_STEPS, GOAL_REWARD, TRIAL_STEPS, TRIALS, Games, Halma
from tolman_envs.halma.generator import sample_maze
from tolman_envs.halma.painter import COLOURS, Painter
from tolman_experiments.console import Display, History, Question, Round, as_url
from tolman_experiments.halma.measures import MEASURES, by_trial, first_attempt, goals
from tolman_experiments.halma.pairs import LADDERS
from tolman_experiments.phases import Attempt, Phase, Probe, Scorer
from tolman_experiments.seeds import Seeds

HISTORY = 3
"""The number of earlier panels that the page shows."""

_HINTS = (
    "",
    '<circle cx="112" cy="112" r="11"/>',
    '<path d="M112 101l11 22h-22z"/>',
    '<path d="M101 101h22v22h-22z"/>',
    '<path d="M112 101l11 11l-11 11l-11-11z"/>',
)


class HalmaDisplay(Display):
    """The panel, in pixels if agents get it so, and otherwise in printed digits."""

    page = Path(__file__).with_suffix(".html")
    instructions = (
        "You are in a maze. You see a panel of digits and shapes, which changes as you move. What "
        "they mean is for you to find out, and is the same in every maze.",
        "A trial is one trip from the start to the goal. Each maze has three, from the same start. "
        "Make them in as few steps as you can. A step is one move, however long.",
        "A move is a direction and a few parts, whose dots add up to its length. The end token "
        "fills the parts that you do not need, and can be left out. A move that would pass a wall "
        "leaves you where you are.",
        "Keys: an arrow, then 1, 2 or 3 for each part, 0 for the end token, and Enter to move. "
        "Backspace undoes.",
    )
    questions = (
        Question("How long is the move → •• •••?", "Five cells", ("Three cells", "Two cells")),
        Question(
            "What does a move do that would pass a wall?",
            "It leaves me where I am",
            ("It ends the trial", "It takes me up to the wall"),
        ),
    )

    def view(self, history: History) -> dict[str, Any]:
        last = list(zip(history.observations, history.actions, history.rewards, strict=False))
        return {
            "panel": _panel(history.observations[-1]),
            "earlier": [
                {"panel": _panel(seen), "action": a, "reward": r, "goal": r > GOAL_REWARD / 2}
                for seen, a, r in last[-HISTORY:]
            ],
            "primitives": len(self.action_space.sample()) - 1,
        }

    def settled(self, scorer: Scorer) -> Callable[[Attempt], bool] | None:
        return (lambda attempt: True) if scorer is first_attempt else None

    def warm_up(self, family: Games) -> list[Phase]:
        """A maze so small that it can neither show a held-out pair nor link one."""
        least = min(wall for ladder in LADDERS for _, wall in ladder)
        maze = sample_maze(
            self.seeds.rng("maze"), "dev", None, lambda m: m.longest_corridor < least
        )
        return [Probe(family.game(maze, "training"), [], 12, {"mastery": goals})]


def _panel(observation: Any) -> str:
    """Symbols are printed in their own order, which is random."""
    if not isinstance(observation, dict):
        return as_url(observation)
    inks = list(COLOURS.values())
    digits = "".join(
        f'<text x="{slot % 4 * 32 + 16}" y="{slot // 4 * 32 + 26}" fill="rgb{inks[colour]}">'
        f"{value}</text>"
        for slot, (colour, value) in enumerate(observation["digits"].tolist())
        if value
    )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="128" height="128" viewBox="0 0 128 128" '
        'fill="#aaa" style="background: #000; font: bold 28px sans-serif; text-anchor: middle">'
        f"{digits}{_HINTS[observation['hint']]}</svg>"
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


class HalmaRound(Round):
    """A person always sees the panel in pixels, and in the first episode the map as well."""

    page, display = HalmaDisplay.page, HalmaDisplay

    def __init__(self, family: Games, seeds: Seeds) -> None:
        if not isinstance(family, Games):
            raise ValueError("it is played in HALMA's own mazes")
        maze = sample_maze(seeds.rng("maze"), seeds.split)
        self.game = Halma(maze, family.max_opt_len, Painter(seeds.split, family.mnist), "rgb_array")
        super().__init__(self.game, seeds)

    def view(self) -> dict[str, Any]:
        game, actions, infos = self.game, self.attempt.actions, self.attempt.infos[1:]
        trials = by_trial(self.attempt, range(game.trial))
        last = list(zip(self.observations, actions, infos, strict=False))[-HISTORY:]
        return {
            "panel": as_url(self.observations[-1]),
            "earlier": [
                {"panel": as_url(seen), "action": a, "moved": info["valid"], "goal": info["goal"]}
                for seen, a, info in last
            ],
            "map": as_url(game.render()) if self.number == 0 else None,
            "primitives": game.max_opt_len,
            "left": {
                "trial": TRIAL_STEPS - game.trial_steps,
                "trials": TRIALS - game.trial,
                "episode": EPISODE_STEPS - game.steps,
            },
            "trials": [{"steps": len(own), "goal": own[-1]["goal"]} for own in trials],
        }

    def measures(self) -> dict[str, float]:
        return {name: measure(self.attempt) for name, measure in MEASURES.items()}

    def details(self) -> dict[str, Any]:
        maze = self.game.maze
        return {"map_shown": self.number == 0, "start": maze.start, **self.game.sketch()}

    @staticmethod
    def as_probe(saved: Mapping[str, Any]) -> tuple[str, dict[str, float]]:
        """The maze is new, but no twin, and opens with no chosen pair. So there is no score."""
        return "new", saved["measures"]

    @staticmethod
    def was_helped(saved: Mapping[str, Any]) -> bool:
        return bool(saved["map_shown"])
