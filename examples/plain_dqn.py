"""DQN as one plain loop in the style of CleanRL, with no library but torch."""

import copy

import numpy as np
import torch
from gymnasium.spaces import flatdim, flatten
from torch import nn

from tolman import TrainingLoop, log


class DQN(TrainingLoop):
    """Learns in practice only."""

    def __init__(self, observation_space, action_space, seed, learning_rate=3e-3, discount=0.9):
        super().__init__(observation_space, action_space, seed)
        self.network = nn.Sequential(
            nn.Linear(flatdim(observation_space), 64), nn.ReLU(), nn.Linear(64, action_space.n)
        )
        self.target = copy.deepcopy(self.network)
        self.optimiser = torch.optim.Adam(self.network.parameters(), learning_rate)
        self.discount, self.updates, self.stored = discount, 0, 0
        self.seen = np.zeros((20_000, 2, flatdim(observation_space)), np.float32)
        self.outcomes = np.zeros((20_000, 3), np.float32)

    def train(self, steps):
        observation, _ = self.env.reset()
        for step in range(steps):
            epsilon = max(0.1, 1 - step / (0.7 * steps))
            if self.rng.random() < epsilon:
                action = self.action_space.sample()
            else:
                action, _ = self.predict(observation, None)
            after, reward, terminated, truncated, _ = self.env.step(action)
            self.store(observation, action, reward, after, terminated)
            if step % 4 == 0:
                self.update()
                log(epsilon=epsilon)
            observation = self.env.reset()[0] if terminated or truncated else after

    def predict(self, observation, state):
        features = torch.tensor(flatten(self.observation_space, observation), dtype=torch.float32)
        with torch.no_grad():
            return int(self.network(features).argmax()), None

    def store(self, observation, action, reward, after, terminated):
        row = self.stored % len(self.seen)
        self.seen[row] = [flatten(self.observation_space, each) for each in (observation, after)]
        self.outcomes[row] = action, reward, terminated
        self.stored += 1

    def update(self):
        rows = self.rng.integers(min(self.stored, len(self.seen)), size=128)
        before, after = torch.from_numpy(self.seen[rows]).unbind(1)
        actions, rewards, terminated = torch.from_numpy(self.outcomes[rows]).unbind(1)
        with torch.no_grad():
            targets = rewards + self.discount * (1 - terminated) * self.target(after).amax(1)
        values = self.network(before).gather(1, actions.long()[:, None])[:, 0]
        loss = nn.functional.mse_loss(values, targets)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.updates += 1
        if self.updates % 20 == 0:
            self.target.load_state_dict(self.network.state_dict())
        log(loss=loss)


class OfflineDQN(DQN):
    """Learns from recordings too, and so needs no practice before a probe."""

    def learn(self, episodes):
        steps = [step for episode in episodes for step in episode.steps()]
        for s in steps:
            self.store(s.observation, s.action, s.reward, s.next_observation, s.terminated)
        for _ in range(len(steps) // 4):
            self.update()
