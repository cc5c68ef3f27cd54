"""Embeddings in which a state plus a move predicts the next state."""

import numpy as np
from numpy.typing import NDArray

MOVE_SCALE = 0.1
"""The spread of a move's first embedding, where a state's is 1."""


class Embedding:
    """Q embeds states and V moves, so that Q(s) + V(s, a) ≈ Q(s'). W maps differences to moves.

    A move is a state and an action, and so a directed edge: the paper's action on abstract graphs.
    One vector for an action everywhere would embed a maze as an open plane, without its walls.
    """

    def __init__(self, actions: int, dimensions: int, state_lr: float, move_lr: float) -> None:
        self.state_lr, self.move_lr = np.float32(state_lr), np.float32(move_lr)
        self.q = np.zeros((0, dimensions), np.float32)
        self.v = np.zeros((0, actions, dimensions), np.float32)
        self.w = np.zeros_like(self.v)

    def reserve(self, states: int, rng: np.random.Generator) -> None:
        """Sample embeddings until at least this many states have one."""
        if states > len(self.q):
            shape = (states + states // 4 - len(self.q), *self.v.shape[1:])
            self.q = np.vstack([self.q, rng.standard_normal(shape[::2], np.float32)])
            self.v = np.vstack([self.v, MOVE_SCALE * rng.standard_normal(shape, np.float32)])
            self.w = np.vstack([self.w, np.zeros(shape, np.float32)])

    def learn(self, steps: NDArray[np.int64]) -> None:
        """Apply the local rules to each row of state, action and next state in turn."""
        from tolman_agents.cml import kernels

        kernels.learn(self.q, self.v, self.w, steps, self.state_lr, self.move_lr)

    def utilities(self, state: int, goal: int, *, normalise: bool) -> NDArray[np.float32]:
        """W(s, ·) (Q(goal) − Q(s)): how well each action is aligned with the way to the goal.

        A row of W grows each time its move is taken. With `normalise` only its direction counts.
        """
        utilities: NDArray[np.float32] = self.w[state] @ (self.q[goal] - self.q[state])
        if normalise:
            lengths = np.linalg.norm(self.w[state], axis=1)
            utilities /= np.where(lengths > 0, lengths, 1)
        return utilities
