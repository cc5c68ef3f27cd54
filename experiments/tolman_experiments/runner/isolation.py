"""Finds out whether probes teach each other, and through which variable.

A variable that probes have changed is only a suspect: it may be a log or a cache. So a probe is run
again from copies of the suspects as they were before the probes, and as they were after. All else
is equal, so if the actions differ, the agent reads what its probes wrote. Only copies are touched,
which keeps these episodes from changing any result.
"""

import itertools
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial

from tolman_experiments.runner.handle import AgentHandle
from tolman_experiments.runner.records import Isolation
from tolman_experiments.runner.shared_state import Snapshot

Variable = tuple[str, str]
Rerun = Callable[[], object]
"""Runs one probe on a new fork, always with the same seeds, and returns its actions."""

DEPARTURES = 22
"""An agent that no seed decides is accused by luck in about one trial of 2 ** DEPARTURES."""

ADVICE = (
    "Keep what is learned in attributes of the agent, not of a class or a module, and have fork() "
    "copy whatever an episode can change"
)


def examine(parent: AgentHandle, before: Snapshot, reruns: Iterable[Rerun]) -> Isolation:
    """Return what forks have changed since `before`, and which of that decides a rerun."""
    after = Snapshot.of(parent.agent)
    changed = after.changed_since(before)
    if not changed:
        return Isolation()
    generators = [key for key, value in after.values.items() if value.has_generator]
    present = {key: after.values[key] for key in (*changed, *generators)}

    def run(rerun: Rerun, undone: Collection[Variable]) -> object:
        with after.substituted(present | {key: before.values.get(key) for key in undone}):
            return rerun()

    try:
        with after.substituted(present):
            counters = _fork_counters(parent, after, changed)
        suspects = [key for key in changed if key not in counters]
        for rerun in reruns if suspects else ():
            if _differ(partial(run, rerun, suspects), partial(run, rerun, ())):
                groups = [
                    [other for other in suspects if after.values[other] is after.values[key]]
                    for key in suspects
                ]
                return Isolation(_names(changed), _names(_causes(partial(run, rerun), groups)))
    except Exception as error:  # The agent ran well on the originals, so its cell must not fail.
        return Isolation(_names(changed), error=repr(error))
    return Isolation(_names(changed))


def _fork_counters(parent: AgentHandle, state: Snapshot, keys: list[Variable]) -> list[Variable]:
    """The counters that forking alone advances. They may seed the forks, and hold no lesson."""
    counters = [key for key in keys if isinstance(state.values[key].live, int | itertools.count)]
    if not counters:
        return []
    with closing(parent.fork(0)):
        return list(filter(state.has_changed, counters))


def _causes(run: Callable[[list[Variable]], object], groups: list[list[Variable]]) -> set[Variable]:
    """The suspects that decide the actions alone, or else all. A group is one object's names."""
    if any(group != groups[0] for group in groups):
        for _ in range(8):  # A guess may agree with the leak by luck.
            if found := [g for g in groups if _differ(partial(run, g), partial(run, []))]:
                return set().union(*found)
    return set().union(*groups)


def _differ(first: Rerun, second: Rerun) -> bool:
    """Whether one always gives the same actions, from which the other departs again and again."""
    taken = [first()], [second()]
    if taken[0] == taken[1]:
        return False
    for _ in range(4 * DEPARTURES):
        steady = [side for side in (0, 1) if all(a == taken[side][0] for a in taken[side])]
        if not steady:
            return False
        if any(sum(a != taken[side][0] for a in taken[1 - side]) > DEPARTURES for side in steady):
            return True
        taken[0].append(first())
        taken[1].append(second())
    return False


def _names(variables: Iterable[Variable]) -> list[str]:
    return sorted(map(".".join, variables))
