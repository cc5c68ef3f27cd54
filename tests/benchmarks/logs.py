"""What `tolman.log` at every step costs the first agent in docs/extending.md."""

import time
from collections import Counter
from statistics import median

from tolman import Agent, log
from tolman.core.constructors import build
from tolman.planning.request import make_plan
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds


class Silent(Agent):
    def __init__(self, observation_space, action_space, seed):
        super().__init__(observation_space, action_space, seed)
        self.taken = Counter()

    def observe(self, step):
        self.taken[step.observation["symbol"], step.action] += 1

    def act(self, observation):
        exits = self.rng.permutation(observation["exits"].nonzero()[0])
        return min(exits, key=lambda action: self.taken[observation["symbol"], action])


class Logging(Silent):
    def observe(self, step):
        self.taken[step.observation["symbol"], step.action] += 1
        log(reward=step.reward)


def main():
    for experiment in ("t1_latent", "t2_detour", "t4_transfer"):
        pairing = make_plan([f"experiment={experiment}", "agents=[]"]).pairings[0]
        test, family = build(pairing.test), build(next(iter(pairing.families.values())))
        ratios, costs = [], []
        for seed in range(40):
            times = []
            for agent in (Silent, Logging):
                started = time.process_time()
                cell = Seeds("dev", seed, 1)
                record = run_cell(test, family, AgentFactory(agent), cell, pairing.conditions)
                times.append(time.process_time() - started)
            ratios.append(times[1] / times[0])
            costs.append((times[1] - times[0]) / sum(arm.steps for arm in record.arms.values()))
        print(
            f"{experiment}: {median(ratios):.3f} times as long, {median(costs) * 1e6:.1f} µs a call"
        )


if __name__ == "__main__":
    main()
