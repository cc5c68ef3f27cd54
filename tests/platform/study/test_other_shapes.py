"""Toy tests, from a user's own folder, with the shapes of benchmarks that are not mazes."""

import tolman

TOYS = '''
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from tolman import Agent, Episode
from tolman_envs.env import Task
from tolman_experiments.phases import Arm, Practice, Probe, Recording, Replay, Test


class Riddle(Task):
    """Shows its clues one at a time. The action (1, n) answers that their largest is n."""

    observation_space = spaces.Box(0, 3, (1,), np.int64)
    action_space = spaces.MultiDiscrete([2, 4])

    def __init__(self, name, clues):
        self.name, self.clues = name, clues

    fingerprint = property(lambda self: self.name)

    def best_action(self):
        return np.array([1, max(self.clues)])

    def reset(self, *, seed=None, options=None):
        self.shown = 0
        return np.array(self.clues[:1]), {}

    def step(self, action):
        self.shown = min(self.shown + 1, len(self.clues) - 1)
        right = bool(action[0]) and action[1] == max(self.clues)
        return np.array([self.clues[self.shown]]), float(right), bool(action[0]), False, {}


class Riddles:
    def draw(self, rng, split):
        return Riddle(f"{split} {rng.integers(10**9)}", [0, 0, int(rng.integers(1, 4))])


def solved(attempt):
    return sum(attempt.rewards)


def steps(attempt):
    return len(attempt.actions)


class TrainOnce(Test):
    def arms(self, family, seeds):
        rng = seeds.rng("riddles")
        stream = [family.draw(rng, seeds.split) for _ in range(10)]
        probes = [
            Probe(family.draw(rng, seeds.split), [], 5, {"score": solved, "used": steps},
                  variant=split, new_world=True)
            for split in ("near", "far")
            for _ in range(15)
        ]
        return {"main": Arm([Practice("training", stream, 31, 5, solved, True), *probes])}


class OneAnswer(Test):
    conditions = ("main", "still")

    def arms(self, family, seeds):
        case = family.draw(seeds.rng("case"), seeds.split)
        shown = Episode([[2], [2]], [[1, 2]], [1.0], [1.0], terminated=True, new_world=True)
        look = np.array([0, 0])
        return {"main": Arm([
            Replay([Recording(shown, f"{seeds.split} example")]),
            Probe(case, [look, look], 1, {"score": solved}),
            Probe(case, [], 1, {"score": solved}, condition="still"),
        ])}


class Solver(Agent):
    def begin(self, observation, context):
        self.left = context.steps_left

    def act(self, observation):
        return [int(observation[0] > 0 or self.left == 1), observation[0]]
'''

EXPERIMENT = """
    # @package _global_
    envs: {{riddles: {{_target_: toys.Riddles}}}}
    agents: {{solver: {{_target_: toys.Solver}}}}
    test: {{_target_: toys.{test}}}
    criteria: {criteria}
    worlds: 1
"""


def run_toy(write, inline, test, criteria):
    write("toys.py", TOYS)
    write("conf/experiment/toy.yaml", EXPERIMENT.format(test=test, criteria=criteria))
    study = tolman.run(["experiment=toy", *inline], config_dir="conf")
    assert study.succeeded, study.failures
    return study, study.summary.query("agent == 'solver'")


def test_train_once_and_probe_many_worlds(write, inline):
    study, summary = run_toy(write, inline, "TrainOnce", "{main: 0.5}")
    assert summary[["variant", "measure", "n", "mean", "verdict"]].to_numpy().tolist() == [
        ["near", "score", 5, 1, "pass"],
        ["near", "used", 5, 3, ""],
        ["far", "score", 5, 1, "pass"],
        ["far", "used", 5, 3, ""],
    ]
    assert set(study.results.steps) == {31}
    assert len(study.audit["checks"]["split_apart"]["evidence"]["test"]) == 5 * (10 + 30)
    assert study.curves.query("agent == 'solver' and seed == 0").step.tolist() == [
        *range(3, 31, 3),
        31,
    ]


def test_a_lead_in_and_one_answer(write, inline):
    study, summary = run_toy(write, inline, "OneAnswer", "{main-still: 0.2}")
    assert dict(zip(summary.condition, summary["mean"], strict=True)) == {
        "main": 1,
        "still": 0,
        "main-still": 1,
    }
    assert summary.verdict.iloc[0] == "pass"
    assert set(study.probes.steps) == {1}
