"""Passes a test's recordings, lead-ins, practice and probes through its family's senses.

A test scripts its walks in compass directions, as if nothing could go wrong. Each is then taken
inside the wrappers, so the worlds, goals and walks are the same whatever the senses.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar

import gymnasium

from tolman_envs.env import Info, Navigation, Task
from tolman_envs.senses.settings import Senses
from tolman_experiments.degrees import less_aliased, less_explored
from tolman_experiments.episodes import Transition, kept, to_recording
from tolman_experiments.phases import Arm, Phase, Practice, Probe, Recording, Replay, Test
from tolman_experiments.seeds import Seeds

T = TypeVar("T", bound=Test)
Arms = Callable[[T, Any, Seeds], dict[str, Arm]]


def through_senses(arms: Arms[T]) -> Arms[T]:
    """Decorate the `arms` of a test of navigation, so that it takes a family's senses.

    An arm with a `reference` is left as it is: those agents are idealised, and set the same bar
    under any senses.
    """

    @wraps(arms)
    def sensed(test: T, family: Any, seeds: Seeds) -> dict[str, Arm]:
        plain = arms(test, family, seeds)
        if not (senses := senses_of(family)):
            return plain
        if senses.explored < 1:
            plain = less_explored(plain, senses.explored)
        if senses.aliasing < 1:
            if family.symbols is None:
                raise ValueError("aliasing needs places that share symbols, as in aliased_grid")
            room = max(2 * getattr(family, "side", 0) ** 2, test.most_places(family))
            plain = less_aliased(plain, senses.aliasing, room, seeds)
        return {name: _arm(arm, senses, seeds) for name, arm in plain.items()}

    return sensed


def senses_of(family: Any) -> Senses:
    """Return a family's senses. One that has no such settings gives the defaults."""
    return getattr(family, "senses", Senses())


def ignores_senses(family: Any, arms: dict[str, Arm]) -> bool:
    """Return whether the family has senses that were not applied to these arms."""
    phases = (phase for arm in arms.values() if not arm.reference for phase in arm.phases)
    tasks = (phase.task for phase in phases if isinstance(phase, Probe))
    return bool(senses_of(family)) and not all(isinstance(task, Sensed) for task in tasks)


class Sensed(Task):
    """A `Navigation` task inside its senses. Scorers find the task itself in `unwrapped`.

    Args:
        task: The task.
        senses: Its wrappers.
        seed: If given, every reset uses it, so a lead-in meets the slips that it was scripted for.

    Raises:
        ValueError: If the task is no navigation on a grid.
    """

    def __init__(self, task: Task | None, senses: Senses, seed: int | None = None) -> None:
        if not isinstance(task, Navigation) or task.world.layout.relations:
            raise ValueError(
                "senses need Navigation tasks on a grid, and recordings from navigation.record"
            )
        super().__init__()
        self.task, self.senses, self.seed = task, senses, seed
        self.env = senses.around(task)
        self.observation_space = self.env.observation_space
        self.action_space = self.env.action_space
        self.translators = [w for w in _wrappers(self.env) if hasattr(w, "action_for")][::-1]
        self.compass = not self.translators

    @property
    def unwrapped(self) -> Navigation:
        return self.task

    @property
    def fingerprint(self) -> str:
        return self.task.fingerprint

    def facts(self) -> dict[str, float]:
        return self.task.facts()

    def sketch(self) -> dict[str, Any]:
        return self.task.sketch()

    def best_action(self) -> Any:
        return self.action_for(self.task.best_action())

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        return self.env.reset(seed=seed if self.seed is None else self.seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        return self.env.step(action)

    def follow(self, moves: Sequence[int], probabilities: Sequence[float]) -> Iterator[Transition]:
        """Make each move, a compass direction, and repeat it for as long as it slips.

        Raises:
            ValueError: If a wrapper sends a move astray.
        """
        task, table = self.task, self.task.world.next_place
        for move, probability in zip(moves, probabilities, strict=True):
            wanted, slipped = table.item(task.place, move), True
            while slipped:
                action = self.action_for(move)
                seen, reward, terminated, truncated, info = self.env.step(action)
                # A repeat keeps the move's probability, since a 1 would give the slip away.
                yield Transition(
                    action, probability, kept(seen), float(reward), terminated, truncated
                )
                slipped = info.get("slipped", False)
            if task.place != wanted:
                raise ValueError(
                    "the wrapper sent a scripted move astray. One that changes actions needs a "
                    'method action_for, and one that drops them must set info["slipped"]'
                )

    def action_for(self, action: Any) -> Any:
        """Return the action that moves in the compass direction `action`."""
        for wrapper in self.translators:
            action = wrapper.action_for(action)
        return action


def _wrappers(env: gymnasium.Env[Any, Any]) -> Iterator[Any]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def _arm(arm: Arm, senses: Senses, seeds: Seeds) -> Arm:
    counts: Counter[str] = Counter()

    def seed(name: str) -> int:
        """A new one at each call, but the same for what the arms have in common."""
        counts[name] += 1
        return seeds.integer(f"senses in {name} {counts[name]}")

    def sensed(phase: Phase) -> Phase:
        match phase:
            case Replay():
                return Replay([_recording(r, senses, seed) for r in phase.recordings])
            case Practice():
                tasks = [Sensed(task, senses) for task in phase.tasks]
                return replace(phase, tasks=tasks, limit=_limit(phase.limit, senses.slip))
            case Probe():
                task = Sensed(phase.task, senses, seed("probe"))
                task.reset()
                steps = task.follow(phase.lead_in, [1.0] * len(phase.lead_in))
                lead_in, limit = [step.action for step in steps], _limit(phase.limit, senses.slip)
                return replace(phase, task=task, lead_in=lead_in, limit=limit)

    return arm if arm.reference else Arm([sensed(phase) for phase in arm.phases])


def _recording(recording: Recording, senses: Senses, seed: Callable[[str], int]) -> Recording:
    task, episode = Sensed(recording.task, senses), recording.episode
    name = f"recording in {task.fingerprint} from {task.task.start} to {task.task.goal}"
    task.seed = seed(name)
    first, _ = task.reset()
    steps = task.follow(episode.actions.tolist(), episode.action_probabilities.tolist())
    sensed = to_recording(task, first, steps, new_world=episode.new_world)
    return replace(sensed, task=task, places=recording.places)


def _limit(moves: int, slip: float) -> int:
    """Steps enough for this many moves: the negative binomial's mean, and three deviations."""
    return math.ceil((moves + 3 * math.sqrt(moves * slip)) / (1 - slip))
