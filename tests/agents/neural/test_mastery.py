"""With their defaults, the networks that replay master the task before the change."""

from functools import partial

import pytest

from cells import arms, phases, run_arm
from tolman.core.constructors import class_of
from tolman.planning.request import make_plan
from tolman_experiments.phases import Arm, Probe, Replay
from tolman_experiments.runner.handle import AgentFactory

pytestmark = pytest.mark.slow


def mastery(name, experiment, env, seed):
    spec = make_plan([f"experiment={experiment}", f"agents=[{name}]"]).agents[name].component
    agent = partial(class_of(spec), **spec.settings)
    arm = arms(experiment, env, seed)["main"]
    probes = [probe for probe in phases(arm, Probe) if "mastery" in probe.scorers]
    record = run_arm(Arm([*phases(arm, Replay), *probes]), AgentFactory(agent))
    return record.scores[0].measures["mastery"]


@pytest.mark.parametrize("agent", ["dqn", "recurrent", "transformer"])
def test_one_rewarded_run_outweighs_the_exploration(agent):
    assert mastery(agent, "t1_latent", "landmark_grid", 1) > 0.7


@pytest.mark.parametrize("agent", ["dqn", "transformer"])
def test_a_long_route_is_learned_among_places_that_look_alike(agent):
    assert mastery(agent, "t3_shortcut", "aliased_grid", 7) > 0.5
