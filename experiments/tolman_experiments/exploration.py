"""`exploration=own`: replaces a test's recordings by live steps, in which the agent acts.

The tests are valid because of what no single recording shows. So a live episode keeps to the
passages of the recording that it replaces, and the agent chooses its way within them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

from tolman_envs.env import Navigation, Task
from tolman_envs.walks import passages_along
from tolman_experiments.animals import Species
from tolman_experiments.guide import Bounded, Guided
from tolman_experiments.navigation import STEP_LIMIT_FACTOR
from tolman_experiments.phases import (
    Arm,
    Attempt,
    Measures,
    Phase,
    Practice,
    Probe,
    ProbeResult,
    Recording,
    Replay,
    Test,
    recordings_of,
)
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import Sensed

EXPLORATION, GUIDED_RUNS, SHAPING, TRIALS = "exploration", "guided runs", "shaping", "trials"
"""The names of the live phases."""

SHAPING_STEPS = 150
"""Steps of shaping for each step of the route that is trained."""

REPEATS = 5
"""The trials from each distance, before the start moves a step back."""


@dataclass(frozen=True)
class OwnExploration(Test):
    """Another test, with practice in place of each `Replay`. Its probes and references stay.

    | Recordings | Become |
    |---|---|
    | Walks without a goal | Episodes of the same starts and lengths, within the same passages |
    | Scripted runs to a goal | The same runs under guidance, and then shaping along their route |
    | Any others | As many steps of trials in their tasks |
    """

    version = 1

    test: Test

    @property
    def conditions(self) -> tuple[str, ...]:
        return self.test.conditions

    def objection(self, family: Any) -> str | None:
        return self.test.objection(family)

    def miniature(self) -> Self:
        return replace(self, test=self.test.miniature())

    def measures(self, probes: Iterable[ProbeResult]) -> Measures:
        return self.test.measures(probes)

    def across(self, conditions: Mapping[str, Measures]) -> Measures:
        return self.test.across(conditions)

    def animals(self, family: Any) -> Sequence[Species]:
        return self.test.animals(family)

    def arms(self, family: Any, seeds: Seeds) -> dict[str, Arm]:
        arms = self.test.for_own_exploration().arms(family, seeds)
        if reason := why_not_live(arms):
            raise ValueError(reason)
        # The same for all arms, so that a control is trained for as long as the main one.
        most = max(_steps(recordings_of(arm)) for arm in arms.values())
        return {
            name: arm if arm.reference else Arm(list(_live(arm, most)))
            for name, arm in arms.items()
        }


def why_not_live(arms: Mapping[str, Arm]) -> str | None:
    """Return why live steps cannot replace the recordings of these arms, or None if they can."""
    recordings = [r for arm in arms.values() if not arm.reference for r in recordings_of(arm)]
    if not recordings:
        return "exploration=own replaces recordings, and this test has none"
    if any(recording.task is None for recording in recordings):
        return (
            "exploration=own needs the task in which each recording was made, and these have "
            "none. Use exploration=recorded; in a test of your own, set Recording.task"
        )
    return None


def coverage(attempts: Sequence[Attempt]) -> Measures:
    """Return the shares of one world's places and passages that these episodes took in."""
    world = attempts[0].task.unwrapped.world
    paths = [attempt.places for attempt in attempts]
    taken = passages_along(*paths)
    passages = {frozenset((a, b)) for a, row in enumerate(world.neighbours) for b in row}
    return {
        "places_seen": len(set().union(*paths)) / len(set().union(*passages)),
        "passages_seen": len(taken) / len(passages),
    }


def _live(arm: Arm, most: int) -> Iterator[Phase]:
    for phase in arm.phases:
        if not isinstance(phase, Replay):
            yield phase
            continue
        for recordings in _series(phase.recordings):
            if _is_free(recordings[0]):
                yield _exploration(recordings)
            elif all(map(_is_run, recordings)):
                yield _guided_runs(recordings)
                yield _shaping(recordings, arm, most)
            else:
                yield _trials(recordings)


def _series(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    """Split the recordings where a new world begins, and where a goal appears or goes."""
    worlds = 0

    def kind(recording: Recording) -> tuple[int, bool]:
        nonlocal worlds
        worlds += recording.episode.new_world
        return worlds, _is_free(recording)

    return (list(group) for _, group in groupby(filter(lambda r: r.episode, recordings), kind))


def _exploration(walks: list[Recording]) -> Practice:
    tasks = [Bounded(_task(walk), walk.places, len(walk.episode)) for walk in walks]
    steps, new_world = _steps(walks), walks[0].episode.new_world
    return Practice(EXPLORATION, tasks, steps, steps, None, new_world, coverage)


def _guided_runs(runs: list[Recording]) -> Practice:
    """Every agent is shown the goal, and the lead-ins that tell where it lies."""
    steps = _steps(runs)
    tasks = [Guided(_task(run), run.places, steps, seed=_seed(run)) for run in runs]
    return Practice(GUIDED_RUNS, tasks, steps, steps, None, runs[0].episode.new_world)


def _shaping(runs: list[Recording], arm: Arm, most: int) -> Practice:
    """Trials that start ever farther from the goal. A step off the route is led back onto it."""
    navigation = _navigation(runs[-1])
    runs = [run for run in runs if _navigation(run).goal == navigation.goal]
    away: list[int] = navigation.distances.tolist()
    routes = [_approach(run.places, away) for run in runs]
    length = min(max(map(len, routes)) - 1, _mastery_distance(arm, away))
    on_route = {place for route in routes for place in route[: length + 1]}
    back = {
        place: max(ways, key=away.__getitem__)
        for place, row in enumerate(navigation.world.neighbours)
        if place not in on_route and (ways := on_route.intersection(row) - {navigation.goal})
    }
    routes = [route for route in routes if len(route) > length]
    distances = range(1, length + 1)
    growing = [distance for distance in distances for _ in range(REPEATS)]
    mixed = [d for distance in distances for d in (length, distance)] * REPEATS
    tasks = [
        Guided(
            _task(runs[-1]), [routes[n % len(routes)][d]], STEP_LIMIT_FACTOR * (d + 1), back=back
        )
        for n, d in enumerate(growing + mixed)
    ]
    steps = min(SHAPING_STEPS * length, most)
    return Practice(SHAPING, tasks, steps, steps, None)


def _approach(places: Sequence[int], away: list[int]) -> list[int]:
    """A run's places from the goal backwards, for as long as they make a shortest path."""
    backwards = list(places[::-1])
    return backwards[: next((t for t, p in enumerate(backwards) if away[p] != t), len(places))]


def _mastery_distance(arm: Arm, away: list[int]) -> int:
    """How far from the goal the probes of mastery begin. More shaping would show more world."""
    distances = []
    for probe in arm.phases:
        if isinstance(probe, Probe) and "mastery" in probe.scorers:
            _, info = probe.task.reset(seed=0)
            for action in probe.lead_in:
                *_, info = probe.task.step(action)
            distances.append(away[info["place"]])
    return max(distances, default=len(away))


def _trials(trials: list[Recording]) -> Practice:
    tasks = [  # Without the recording's seed, so that its senses vary from trial to trial.
        Sensed(task.task, task.senses) if isinstance(task, Sensed) else task
        for task in map(_task, trials)
    ]
    limit = STEP_LIMIT_FACTOR * max(len(trial.episode) for trial in trials)
    summary = coverage if all(trial.places for trial in trials) else None
    return Practice(
        TRIALS, tasks, _steps(trials), limit, None, trials[0].episode.new_world, summary
    )


def _is_free(recording: Recording) -> bool:
    return bool(recording.places) and _navigation(recording).goal is None


def _is_run(recording: Recording) -> bool:
    scripted = (recording.episode.action_probabilities == 1).all()
    return bool(recording.places and scripted and recording.episode.rewards[-1])


def _steps(recordings: Iterable[Recording]) -> int:
    return sum(len(recording.episode) for recording in recordings)


def _seed(recording: Recording) -> int | None:
    """That of its slips, if it has senses. A guided run must meet the same, to take as long."""
    return getattr(recording.task, "seed", None)


def _task(recording: Recording) -> Task:
    assert recording.task is not None
    return recording.task


def _navigation(recording: Recording) -> Navigation:
    navigation = _task(recording).unwrapped
    assert isinstance(navigation, Navigation)
    return navigation
