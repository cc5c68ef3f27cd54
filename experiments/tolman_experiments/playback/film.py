"""The film of one world: its probes, and every agent's steps in them.

Each probe's task is built again and given the recorded actions. Steps are filmed only if their
rewards, observations and places are those that the runner recorded.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tolman_envs.env import Info
from tolman_experiments.console import as_url
from tolman_experiments.phases import Arm, Phase, Probe, ProbeResult, Recording, Replay
from tolman_experiments.playback.stages import Pose, Sight, Stage, stage_of
from tolman_experiments.runner.cell import needed_phases, reset_probe
from tolman_experiments.runner.records import CellRecord
from tolman_experiments.runner.rollout import as_bytes, outcome_bytes, short
from tolman_experiments.seeds import Seeds

T = TypeVar("T")
Json = dict[str, Any]

PICTURE_BYTES = 500_000
"""How much is kept of one world's images, besides the first of each probe. Where no two are alike,
as in HALMA's handwriting, all would fill gigabytes."""

NO_ACTIONS = (
    "The agent's actions were not recorded, so at most its path is shown. If this cell is "
    "published, or an earlier release stored it, repeat the study's command with "
    "rerun=[the agent's name]."
)
DIFFERS = (
    "Played again, this probe went differently, so only its recorded path is shown. A task must "
    "draw all its randomness from its own np_random, and restore its state in reset."
)


class Frame(NamedTuple):
    """One step: the name of its action, its reward, and what the agent then saw, and where."""

    action: str
    reward: str
    sight: int
    pose: Pose


class Table(dict[T, int]):
    """Numbers its keys as they come, so that each is stored once."""

    def __missing__(self, key: T) -> int:
        self[key] = len(self)
        return self[key]


@dataclass
class Script:
    """What all agents share of one probe, with its `number` in the film once it is there."""

    purpose: str
    probe: Probe
    recordings: list[Recording]
    number: int | None = None


class Film:
    """Call `add` with each agent's cell in one world, and then `as_json`.

    A *take* is one agent's episode in one probe. It has the number of its `script`, and its
    `frames`, or else a text that says why they are `missing`.
    """

    def __init__(self, arms: Mapping[str, Arm], seeds: Seeds, conditions: Collection[str]) -> None:
        self.arms = {
            name: list(_scripts(needed_phases(name, arm, conditions, curves=True)))
            for name, arm in arms.items()
        }
        self.seeds, self.room = seeds, PICTURE_BYTES
        self.frames, self.sights = Table[Frame](), Table[Sight]()
        self.stills = Table[tuple[int, tuple[int, ...], int, int]]()
        self.pictures: list[str] = []
        self.maps: list[Json] = []
        self.scripts: list[Json] = []
        self._images: dict[bytes, int] = {}
        self._maps: dict[object, int] = {}
        self._takes: dict[str, Json] = {}

    def add(self, record: CellRecord) -> Iterator[tuple[int, ProbeResult, Json]]:
        """Film a cell. Yield each probe's number in its arm, its result and its take."""
        for name, arm in record.arms.items():
            handed = (phase.handed for phase in arm.phases if phase.is_episode)
            for number, (result, shown) in enumerate(zip(arm.probes, handed, strict=True)):
                key = repr((name, number, shown, result.seen, result.actions, result.path))
                if key not in self._takes:  # Agents often act alike.
                    try:
                        self._takes[key] = self._take(self.arms[name][number], result, shown)
                    except Exception as error:  # A user's task must not cost them their report.
                        reason = f"This probe could not be played again: {type(error).__name__}."
                        self._takes[key] = {"missing": reason}
                yield number, result, self._takes[key]

    def as_json(self) -> Json:
        return {
            "frames": [_fields(f.pose) | _fields(f, "pose") for f in self.frames],
            "sights": [_fields(sight) for sight in self.sights],
            "stills": [
                {"map": on, "walked": sorted({*pairwise(places)}), "number": n, "of": total}
                for on, places, n, total in self.stills
            ],
            "measures": sorted(
                {name for s in chain(*self.arms.values()) for name in s.probe.scorers}
            ),
            "pictures": self.pictures,
            "maps": self.maps,
            "scripts": self.scripts,
        }

    def _take(self, script: Script, result: ProbeResult, shown: str | None) -> Json:
        task, stage = script.probe.task, stage_of(script.probe.task)
        if script.number is None and not self._add_script(script, stage, shown):
            return {"missing": DIFFERS}
        if result.actions is None:
            return {"script": script.number, "missing": NO_ACTIONS}
        _, info = reset_probe(script.probe, script.purpose, self.seeds)
        for action in script.probe.lead_in:
            info = task.step(action)[-1]
        stage.pose(None, info)
        space, seen, infos, frames = task.action_space, hashlib.sha256(), [info], []
        for action in np.array(result.actions, space.dtype) if space.shape else result.actions:
            observation, reward, _, _, info = task.step(action)
            seen.update(outcome_bytes(float(reward), observation))
            frames.append(self._frame(stage, observation, info, action, float(reward)))
            infos.append(info)
        path = [info["place"] for info in infos if "place" in info]
        if (short(seen), path) != (result.seen, result.path):
            return {"missing": DIFFERS}
        return {"script": script.number, "frames": frames}

    def _add_script(self, script: Script, stage: Stage, shown: str | None) -> bool:
        """Film the lead-in and the best path, unless this is not what the agent was shown."""
        probe = script.probe
        observation, info = reset_probe(probe, script.purpose, self.seeds)
        digest = hashlib.sha256(as_bytes(observation))
        lead = [self._frame(stage, observation, info)]
        for action in probe.lead_in:
            observation, reward, _, _, info = probe.task.step(action)
            digest.update(as_bytes(action) + outcome_bytes(reward, observation))
            lead.append(self._frame(stage, observation, info, action, float(reward)))
        if short(digest) != shown:
            return False
        filmed = {"stills": self._stills(script.recordings), "map": self._map(stage)}
        self.scripts.append(filmed | {"lead": lead, "best": stage.best(info, probe.limit)})
        script.number = len(self.scripts) - 1
        return True

    def _stills(self, recordings: list[Recording]) -> list[int]:
        """The first and the last of the walks that an agent was given: what a probe changes."""
        numbers = []
        for n in sorted({0, len(recordings) - 1}) if recordings else ():
            if (task := recordings[n].task) and (places := recordings[n].places):
                still = self._map(stage_of(task)), tuple(places), n + 1, len(recordings)
                numbers.append(self.stills[still])
        return numbers

    def _map(self, stage: Stage) -> int:
        if (subject := stage.subject) not in self._maps:
            self.maps.append(stage.map())
            self._maps[subject] = len(self.maps) - 1
        return self._maps[subject]

    def _frame(
        self, stage: Stage, observation: Any, info: Info, action: Any = None, reward: float = 0.0
    ) -> int:
        sight = stage.sight(observation)
        if (image := stage.image(observation)) is not None:
            sight = sight._replace(picture=self._picture(image, always=action is None))
        name = "" if action is None else stage.name(action)
        paid = f"{reward:g}" if reward else ""
        return self.frames[Frame(name, paid, self.sights[sight], stage.pose(action, info))]

    def _picture(self, image: NDArray[np.uint8], *, always: bool) -> int:
        key = hashlib.sha256(image.tobytes()).digest()
        if key not in self._images and (always or self.room > 0):
            self._images[key] = len(self.pictures)
            self.pictures.append(url := as_url(image))
            self.room -= 0 if always else len(url)
        return self._images.get(key, -1)


def _scripts(phases: Mapping[str, Phase]) -> Iterator[Script]:
    """Each probe with the recordings before it. A new world after a probe begins them afresh."""
    recordings: list[Recording] = []
    probed = False
    for purpose, phase in phases.items():
        if isinstance(phase, Replay) and phase.recordings:
            afresh = probed and phase.recordings[0].episode.new_world
            recordings, probed = [*([] if afresh else recordings), *phase.recordings], False
        elif isinstance(phase, Probe):
            probed = True
            yield Script(purpose, phase, recordings)


def _fields(values: Any, *without: str) -> Json:
    """Those of a named tuple that are not at their defaults."""
    defaults = values._field_defaults
    pairs = values._asdict().items()
    return {k: v for k, v in pairs if k not in without and v != defaults.get(k, ...)}
