"""Makes a scripted cell easier or harder by degrees, in the same worlds and on the same walks."""

from dataclasses import replace
from functools import cache

import numpy as np

from tolman_envs.env import Navigation, Task
from tolman_envs.senses.symbols import add_landmarks
from tolman_envs.world import World
from tolman_experiments.episodes import shortened
from tolman_experiments.phases import Arm, Phase, Practice, Probe, Recording, Replay, recordings_of
from tolman_experiments.seeds import Seeds

MAX_SYMBOLS = 10**6


def less_explored(arms: dict[str, Arm], share: float) -> dict[str, Arm]:
    """Return the arms with only the first `share` of each recording that has no goal.

    Raises:
        ValueError: If there is no such recording.
    """

    def is_free(recording: Recording) -> bool:
        return isinstance(recording.task, Navigation) and recording.task.goal is None

    def cut(recording: Recording) -> Recording:
        steps = max(1, round(share * len(recording.episode)))
        episode = shortened(recording.episode, steps)
        return replace(recording, episode=episode, places=recording.places[: steps + 1])

    def eased(phase: Phase) -> Phase:
        if not isinstance(phase, Replay):
            return phase
        return Replay([cut(r) if is_free(r) else r for r in phase.recordings])

    if not any(is_free(recording) for arm in arms.values() for recording in recordings_of(arm)):
        raise ValueError("it has no reward-free exploration for `explored` to shorten")
    return {n: a if a.reference else Arm([*map(eased, a.phases)]) for n, a in arms.items()}


def less_aliased(arms: dict[str, Arm], aliasing: float, room: int, seeds: Seeds) -> dict[str, Arm]:
    """Return the arms with tasks in which only this share of the places still share symbols.

    A recording's episode is not changed: it must be recorded anew in its task. All worlds get one
    alphabet, with `room` for this many places, or for those of the largest world.

    Raises:
        ValueError: If that would be more than `MAX_SYMBOLS`, or a task is no `Navigation`.
    """
    recorded = (recording.task for arm in arms.values() for recording in recordings_of(arm))
    most = max([room, *(t.world.places for t in recorded if isinstance(t, Navigation))])

    @cache
    def marked(world: World) -> World:
        if world.symbol_count * most > MAX_SYMBOLS:
            raise ValueError(f"aliasing would need over {MAX_SYMBOLS:,} symbols. Lower `symbols`")
        ranks = seeds.rng(f"landmarks in {world.layout.fingerprint}").permutation(world.places)
        world = add_landmarks(world, ranks, 1 - aliasing, max(most, world.places))
        # Shuffled, or a symbol's number would tell its place.
        shuffled = seeds.rng("landmarks").permutation(world.symbol_count)
        return replace(world, symbols=np.take(shuffled, world.symbols))

    def task(old: Task | None) -> Navigation:
        if not isinstance(old, Navigation):
            raise ValueError("aliasing needs Navigation tasks, also in recordings")
        return Navigation(marked(old.world), old.goal, old.start, traps=old.traps)

    def eased(phase: Phase) -> Phase:
        match phase:
            case Replay():
                return Replay([replace(r, task=task(r.task)) for r in phase.recordings])
            case Practice():
                return replace(phase, tasks=[*map(task, phase.tasks)])
            case Probe():
                return replace(phase, task=task(phase.task))

    return {n: a if a.reference else Arm([*map(eased, a.phases)]) for n, a in arms.items()}
