"""Where the chart of one walk overlaps the stored places."""

import numpy as np

from tolman_agents.tem_t.memory import Memory

Overlap = dict[int, int]
"""For some places of a chart, the stored place that each is."""


def align(chart: Memory, memory: Memory) -> Overlap:
    """The largest overlap in which all views agree. It is empty if another is as large."""
    alike = (chart.looks[:, None] == memory.looks) & (chart.exits[:, None] == memory.exits)
    pairs = {(own, stored) for own, stored in np.argwhere(alike).tolist()}
    overlaps: list[Overlap] = [{}, {}]
    tried: set[tuple[int, int]] = set()
    for anchor in sorted(pairs):
        if anchor not in tried:
            overlap = _spread(chart, memory, *anchor)
            tried.update(overlap.items())
            if len(overlap) > 1 and pairs.issuperset(overlap.items()):
                overlaps.append(overlap)
    *_, second, best = sorted(overlaps, key=len)
    return best if len(best) > len(second) else {}


def _spread(chart: Memory, memory: Memory, own: int, stored: int) -> Overlap:
    """Take two places to be one, and follow the passages that both memories have."""
    overlap, frontier = {own: stored}, [own]
    for place in frontier:
        ways = zip(chart.passages[place], memory.passages[overlap[place]], strict=True)
        for there, stored_there in ways:
            if there >= 0 and stored_there >= 0 and there not in overlap:
                overlap[int(there)] = int(stored_there)
                frontier.append(int(there))
    return overlap
