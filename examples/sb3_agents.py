"""Agents from Stable-Baselines3 and sb3-contrib. They need the extra `sb3`.

The libraries' defaults suit a million steps. The settings and the two reward wrappers here were
chosen on development worlds, for the few thousand steps that a test allows.
"""

from collections import Counter

import gymnasium
import sb3_contrib
import stable_baselines3 as sb3

from tolman import TrainingLoop

DQN_SETTINGS = {
    "buffer_size": 20_000,
    "batch_size": 128,
    "gamma": 0.9,
    "target_update_interval": 80,
    "exploration_fraction": 0.7,
    "exploration_final_eps": 0.1,
    "policy_kwargs": {"net_arch": [64]},
}
PPO_SETTINGS = {
    "n_steps": 50,
    "batch_size": 50,
    "n_epochs": 6,
    "gamma": 0.9,
    "gae_lambda": 0.9,
    "ent_coef": 0.01,
    "normalize_advantage": False,  # It would amplify noise in the many rollouts without a reward.
    "policy_kwargs": {"net_arch": [64]},
}
RECURRENT_SETTINGS = {
    "n_steps": 100,
    "batch_size": 100,
    "n_epochs": 16,
    "gamma": 0.6,
    "gae_lambda": 0.5,
    "clip_range": 0.5,
    "ent_coef": 0.1,
    "normalize_advantage": False,
    "policy_kwargs": {
        "net_arch": [],
        "lstm_hidden_size": 128,
        "shared_lstm": True,
        "enable_critic_lstm": False,
    },
}


class DQN(TrainingLoop):
    def __init__(self, observation_space, action_space, seed, learning_rate=3e-3):
        super().__init__(observation_space, action_space, seed)
        self.model = sb3.DQN("MultiInputPolicy", self.env, learning_rate, seed=seed, **DQN_SETTINGS)

    def train(self, steps):
        self.model.learn(steps)

    def predict(self, observation, state):
        return self.model.predict(observation, state, deterministic=True)


class PPO(TrainingLoop):
    def __init__(self, observation_space, action_space, seed, learning_rate=7e-3, novelty=0.06):
        super().__init__(observation_space, action_space, seed)
        env = NoveltyBonus(self.env, novelty)
        self.model = sb3.PPO("MultiInputPolicy", env, learning_rate, seed=seed, **PPO_SETTINGS)

    def train(self, steps):
        self.model.learn(steps)

    def predict(self, observation, state):
        return self.model.predict(observation, state)


class RecurrentPPO(TrainingLoop):
    def __init__(self, observation_space, action_space, seed, learning_rate=3e-3, penalty=0.6):
        super().__init__(observation_space, action_space, seed)
        env = RevisitPenalty(self.env, penalty)
        self.model = sb3_contrib.RecurrentPPO(
            "MultiInputLstmPolicy", env, learning_rate, seed=seed, **RECURRENT_SETTINGS
        )
        remember_from_the_start(self.model.policy.lstm_actor)

    def train(self, steps):
        self.model.learn(steps)

    def predict(self, observation, state):
        return self.model.predict(observation, state, deterministic=True)


class NoveltyBonus(gymnasium.Wrapper):
    """Adds `scale` ÷ √n to the reward on the n-th visit to an observation."""

    def __init__(self, env, scale):
        super().__init__(env)
        self.scale, self.visits = scale, Counter()

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.visits[key := as_key(self, observation)] += 1
        return observation, reward + self.scale / self.visits[key] ** 0.5, *rest


class RevisitPenalty(gymnasium.Wrapper):
    """Takes `penalty` from the reward for an observation that the episode has already shown."""

    def __init__(self, env, penalty):
        super().__init__(env)
        self.penalty, self.seen = penalty, set()

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        self.seen = {as_key(self, observation)}
        return observation, info

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        if (key := as_key(self, observation)) in self.seen:
            reward -= self.penalty
        self.seen.add(key)
        return observation, reward, *rest


def as_key(env, observation):
    return gymnasium.spaces.flatten(env.observation_space, observation).tobytes()


def remember_from_the_start(lstm):
    """Open the forget gates, and scale the weights up so that one-hot inputs move the cells."""
    _, forget, _, _ = lstm.bias_hh_l0.data.chunk(4)
    forget.fill_(3)
    lstm.weight_ih_l0.data *= 30
