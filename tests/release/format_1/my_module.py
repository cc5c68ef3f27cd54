from collections import Counter

from tolman import Agent


class MyAgent(Agent):
    def __init__(self, observation_space, action_space, seed):
        super().__init__(observation_space, action_space, seed)
        self.taken = Counter()

    def observe(self, step):
        self.taken[step.observation["symbol"], step.action] += 1

    def act(self, observation):
        exits = self.rng.permutation(observation["exits"].nonzero()[0])
        return min(exits, key=lambda action: self.taken[observation["symbol"], action])
