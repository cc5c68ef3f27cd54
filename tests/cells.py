"""Development cells of the configured tests and agents, run without the rest of the platform."""

from functools import cache, partial
from statistics import fmean

from tolman.core.constructors import build
from tolman.planning.request import make_plan
from tolman_experiments.phases import Test, recordings_of
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds


@cache
def configured(experiment, env, variant=None, *overrides):
    """The test and the family, as conf/ defines them."""
    plan = make_plan([f"experiment={experiment}", f"envs=[{env}]", "agents=[]", *overrides])
    pairing = plan.pairings[0]
    family = pairing.families[variant] if variant else next(iter(pairing.families.values()))
    return build(pairing.test), build(family)


def arms(experiment, env, seed, variant=None, split="dev"):
    test, family = configured(experiment, env, variant)
    return test.arms(family, Seeds(split, seed, 0))


def phases(arm, kind):
    return [phase for phase in arm.phases if isinstance(phase, kind)]


def episodes(arm):
    return [recording.episode for recording in recordings_of(arm)]


def lead_in_places(probe):
    """Takes the lead-in, and leaves the task where the agent would get control."""
    _, start = probe.task.reset()
    return [start["place"], *(probe.task.step(action)[4]["place"] for action in probe.lead_in)]


def mean_measures(agent, experiment, env, cells, condition="main", variant=None, **settings):
    test, family = configured(experiment, env, variant)
    factory = AgentFactory(partial(agent, **settings))
    rows = [
        run_cell(test, family, factory, Seeds("dev", seed, 0), [condition], curves=False).scores[0]
        for seed in range(cells)
    ]
    return {name: fmean(row.measures[name] for row in rows) for name in rows[0].measures}


def mean_gains(agent, protocol, env, cells, variant=None, **settings):
    """The mean gain of `main` over each of the protocol's other conditions but `rewarded`."""
    test, family = configured(protocol.partition("-")[0], env, variant, f"protocol={protocol}")
    factory = AgentFactory(partial(agent, **settings))
    conditions = [name for name in test.conditions if name != "rewarded"]
    scores = {name: [] for name in conditions}
    for seed in range(cells):
        record = run_cell(test, family, factory, Seeds("dev", seed, 0), conditions, curves=False)
        for score in record.scores:
            scores[score.condition].append(score.measures["score"])
    main = fmean(scores.pop("main"))
    return {name: main - fmean(column) for name, column in scores.items()}


def run_arm(arm, factory):
    class Given(Test):
        def arms(self, family, seeds):
            return {"main": arm}

    return run_cell(Given(), None, factory, Seeds("dev", 0, 0))
