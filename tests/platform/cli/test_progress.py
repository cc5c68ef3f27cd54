"""The time left, on a fake clock."""

import heapq
import io
import re
from collections import Counter
from types import SimpleNamespace

import pytest
from rich.console import Console

from tolman.cli import progress as module
from tolman.cli.progress import StudyProgress

# Measured in the default T2 study: the seconds for a cell of the first candidate, for a later one,
# and the further ones for a worker's first cell of that agent.
TUNED = {
    "q_learning": (0.3, 0.6, 0.0),
    "dqn": (1.8, 2.9, 7.0),
    "recurrent": (1.8, 2.5, 7.0),
    "transformer": (1.8, 2.7, 0.0),
    "dyna_q": (0.6, 0.7, 0.0),
    "sr": (0.8, 1.4, 2.2),
    "spiking": (0.4, 1.4, 4.0),
    "cscg": (2.6, 4.6, 8.3),
}
COSTS = {"random": (0.2, 0.2, 1.3), "oracle": (0.1, 0.1, 1.3)} | TUNED
TUNING = [(agent, 3) for _ in range(4) for agent in TUNED]
TESTING = [(agent, 2) for _ in range(10) for agent in COSTS]


def estimates(batches, workers, monkeypatch):
    """Run batches of (agent, cells). Return each printed estimate with its moment, and the end."""
    free, warm, ends = [(0.0, worker) for worker in range(workers)], set(), []
    for agent, cells in batches:
        moment, worker = heapq.heappop(free)
        for _ in range(cells):
            default, later, first = COSTS[agent]
            seconds = default if sum(end[1] == agent for end in ends) < 3 else later
            seconds += 0 if (worker, agent) in warm else first
            warm.add((worker, agent))
            ends.append((moment := moment + seconds, agent, seconds))
        heapq.heappush(free, (moment, worker))

    now, out, found = 0.0, io.StringIO(), []
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(module, "LINE_EVERY", 0)  # As often as a terminal shows it.
    progress = StudyProgress(Console(file=out), Counter(agent for _, agent, _ in ends))
    progress.workers = workers
    for now, agent, seconds in sorted(ends):
        printed = out.tell()
        progress.advance(agent, seconds)
        if left := re.search(r"about (\d+):(\d+):(\d+) left", out.getvalue()[printed:]):
            found.append((now, 3600 * int(left[1]) + 60 * int(left[2]) + int(left[3])))
    return found, now


@pytest.mark.parametrize("workers", [1, 2, 8])
@pytest.mark.parametrize(
    "batches",
    [TESTING[:2] + TUNING + TESTING[2:], TUNING + TESTING, [("dqn", 2)] * 40],
    ids=["agents in turn", "bounds after tuning", "one agent"],
)
def test_estimates_come_early_and_are_within_a_factor_of_two(batches, workers, monkeypatch):
    found, end = estimates(batches, workers, monkeypatch)
    assert found[0][0] < end / 2
    for now, left in [(now, left) for now, left in found if now < 0.75 * end]:
        assert 0.5 < left / (end - now) < 2, (now, left, end)
