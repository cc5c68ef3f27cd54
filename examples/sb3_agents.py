"""Agents from Stable-Baselines3 and sb3-contrib. They need the extra `sb3`."""

import stable_baselines3 as sb3

from tolman import TrainingLoop


class PPO(TrainingLoop):
    def __init__(self, observation_space, action_space, seed, learning_rate=3e-3):
        super().__init__(observation_space, action_space, seed)
        self.model = sb3.PPO(
            "MultiInputPolicy", self.env, learning_rate, n_steps=64, gamma=0.9, seed=seed
        )

    def train(self, steps):
        self.model.learn(steps)

    def predict(self, observation, state):
        return self.model.predict(observation, state)
