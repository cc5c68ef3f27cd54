"""`baselines=published`: which of a study's cells are taken from the release."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import version
from typing import Any

from tolman.core.cell import Cell, Job, Outcome, hash_of
from tolman.core.constructors import arms_of
from tolman.core.garbage import seldom_collected
from tolman.core.identity import is_released
from tolman.core.imports import is_built_in
from tolman.planning.plan import Plan
from tolman.storage.published import Archive, Description, Entry, portable
from tolman_experiments.phases import Phase, Practice, Replay
from tolman_experiments.runner.cell import needed_phases, reset_probe
from tolman_experiments.runner.rollout import as_bytes, short
from tolman_experiments.seeds import Seeds


class Worlds:
    """Digests of what cells present to any agent, as this installation draws it."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def digest(self, cell: Cell) -> str:
        """A stretch of pre-training has no script, and goes by the test's for its seeds."""
        conditions = cell.conditions or ("main",)
        key = repr((cell.test, cell.family, cell.seeds, conditions, cell.curves))
        if key not in self._known:
            with seldom_collected():
                digest, arms = hashlib.sha256(), arms_of(cell)
            for name, arm in arms.items():
                for purpose, phase in needed_phases(name, arm, conditions, cell.curves).items():
                    for value in _presented(phase, purpose, cell.seeds):
                        digest.update(as_bytes(value))
            self._known[key] = short(digest)
        return self._known[key]


def _presented(phase: Phase, purpose: str, seeds: Seeds) -> Iterator[Any]:
    if isinstance(phase, Replay):
        for recording in phase.recordings:
            yield from (recording.fingerprint, vars(recording.episode))
    elif isinstance(phase, Practice):
        yield from (phase.steps, phase.limit, *(task.fingerprint for task in phase.tasks))
    else:
        yield from (phase.limit, phase.task.fingerprint, reset_probe(phase, purpose, seeds)[0])
        for action in phase.lead_in:
            yield from (action, *phase.task.step(action)[:2])


class Published:
    """The published cells that a study may take. Unless it asks for them, there are none."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.archive, self.worlds = plan, Archive(), Worlds()
        self._refused: dict[str, str] = {}

    def get(self, job: Job) -> Outcome | None:
        """The outcome, if the release has this very cell, and its world is the same here.

        A dry run only counts, and so need not wait for the worlds to be drawn.
        """
        if not self.plan.takes_published:
            return None
        alike = self.archive.of_task(cell := portable(job.cell))
        if job.agent in self.plan.reruns:
            reason = "rerun"
        elif not (entry := alike.get(hash_of(cell))):
            reason = _why_absent(job, cell, alike.values())
        elif not self.plan.config.dry_run and entry.world != self.worlds.digest(job.cell):
            reason = (
                f"the worlds come out differently here, with NumPy {version('numpy')}, than "
                f"they did with {entry.machine['numpy']}"
            )
        else:
            return entry.outcome
        self._refused[job.cell.key] = reason
        return None

    def summary(self, jobs: Sequence[Job]) -> str:
        """How many of these jobs were found, and for each agent the commonest reason if not."""
        reasons: dict[str, Counter[str]] = defaultdict(Counter)
        for job in jobs:
            if reason := self._refused.get(job.cell.key):
                reasons[job.agent][reason] += 1
        agents = defaultdict(list)
        for agent, own in reasons.items():
            agents[own.most_common(1)[0][0]].append(agent)
        found = len(jobs) - sum(own.total() for own in reasons.values())
        rest = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in agents.items())
        line = f"Published cells: {found:,} of {len(jobs):,}."
        return f"{line} The rest are of {rest}." if rest else line


def _why_absent(job: Job, cell: Description, alike: Collection[Entry]) -> str:
    agent = cell["agent"]
    if job.cell.agent.snapshot or not is_built_in(job.cell.agent.module):
        return "not built in"
    if not all(map(is_released, (cell["runner"], *(part.source for part in job.cell.components)))):
        return "built-in code has been edited"
    if not alike:
        return "none is published with these settings of the test and its worlds"
    if not (own := [e.cell for e in alike if e.cell["agent"]["target"] == agent["target"]]):
        return "not published in this test"
    if all(other["agent"]["settings"] != agent["settings"] for other in own):
        return "other hyperparameters"
    if all(other["seeds"]["split"] != cell["seeds"]["split"] for other in own):
        return "the other split"
    if all(other["seeds"] != cell["seeds"] for other in own):
        return "other seeds or worlds"
    return "other conditions, pre-training or GPUs"
