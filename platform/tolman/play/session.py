"""A person's episodes, one after another. They are saved after every move."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from tolman.storage.files import write_atomically
from tolman_experiments.console import Round
from tolman_experiments.seeds import Seeds

FORMAT = 1


class PlaySession:
    """`turn` counts actions and episode starts, so that an out-of-date page cannot act."""

    def __init__(
        self, new_round: Callable[[Seeds], Round], seeds: Seeds, path: Path, about: dict[str, Any]
    ) -> None:
        self.new_round, self.seeds, self.path, self.about = new_round, seeds, path, about
        self.finished: list[dict[str, Any]] = []
        self.turn = 0
        self._start()

    def state(self) -> dict[str, Any]:
        measures = [episode["measures"] for episode in self.finished]
        name = next(iter(measures[0])) if measures else ""
        return {
            "turn": self.turn,
            "episode": self.round.number + 1,
            "over": self.round.over,
            "score": {"name": name.replace("_", " "), "scores": [own[name] for own in measures]},
            "view": self.round.view(),
        }

    def act(self, action: Any) -> None:
        if self.round.over:
            raise ValueError("this episode is over")
        self.round.step(action)
        self.turn += 1
        self.seconds.append(round(time.monotonic() - self.started, 3))
        if self.round.over:
            self.finished.append(self._episode())
        episodes = self.finished if self.round.over else [*self.finished, self._episode()]
        saved = {"format": FORMAT, **self.about, "episodes": episodes}
        write_atomically(self.path, json.dumps(saved, ensure_ascii=False) + "\n")

    def next(self) -> None:
        if not self.round.over:
            raise ValueError("this episode is not over")
        self.turn += 1
        self._start()

    def _start(self) -> None:
        self.round = self.new_round(replace(self.seeds, world=len(self.finished)))
        self.started = time.monotonic()
        self.seconds: list[float] = []

    def _episode(self) -> dict[str, Any]:
        attempt = self.round.attempt
        return {
            "measures": self.round.measures() if self.round.over else None,
            "actions": attempt.actions,
            "rewards": attempt.rewards,
            "seconds": self.seconds,
            **self.round.details(),
        }
