"""Value iteration over the stored places, by passages that were walked or are only inferred."""

import numpy as np

from tolman_agents.tem_t.memory import Memory
from tolman_agents.tem_t.position import Floats

CURIOSITY = 1e-30
"""The value of a place not yet seen: it counts only where no reward is within reach."""

NEGLIGIBLE = 1e-3
"""A move that is less likely than this to be open is not considered."""


def action_values(memory: Memory, discount: float, imagination: int) -> Floats:
    """The value of each action at each place.

    A move never taken leads to the stored place that its position recalls. If it recalls none, it
    has the value of the rewarded position, discounted over open ground, provided that it is among
    the `imagination` positions nearest to that one. A move that proves blocked costs a step.
    """
    chances, targets = memory.open_chances(), memory.passages.copy()
    chances[chances < NEGLIGIBLE] = 0
    beyond = np.zeros(targets.shape)
    places, actions = np.nonzero((targets < 0) & (chances > 0))
    if len(places):
        positions, matches = memory.attend(places, actions)
        recalled = matches.max(axis=1) > 0
        targets[places[recalled], actions[recalled]] = matches.argmax(axis=1)[recalled]
        places, actions, positions = places[~recalled], actions[~recalled], positions[~recalled]
        beyond[places, actions] = CURIOSITY
        goal = max(memory.rewards, key=memory.rewards.__getitem__, default=None)
        if goal is not None and len(places) and imagination:
            around, steps = memory.code.surroundings(memory.positions[goal], imagination)
            matches = memory.code.matches(positions, around)
            near = (matches.max(axis=1) > 0) & (memory.charts[places] == memory.charts[goal])
            value = memory.rewards[goal] * discount ** steps[matches.argmax(axis=1)]
            beyond[places, actions] += np.where(near, value, 0)

    rewards, onward = np.zeros(len(memory)), np.full(len(memory), discount)
    rewards[list(memory.rewards)] = list(memory.rewards.values())
    final = [targets[move] for move in memory.endings if targets[move] >= 0]
    onward[final] = 0
    leads, targets = targets >= 0, np.maximum(targets, 0)
    now = np.where(leads, rewards[targets], beyond)
    later = np.where(leads, onward[targets], 0)
    for move, reward in memory.endings.items():
        now[move] = reward

    # A blocked move is as good as a step lost, so Q = p · value + (1 − p) · discount · Q.
    passing = chances / (1 - (1 - chances) * discount)
    values = np.zeros(targets.shape)
    for _ in range(len(memory) + 1):
        values, before = passing * (now + later * values.max(axis=1)[targets]), values
        if np.array_equal(values, before):
            break
    return values
