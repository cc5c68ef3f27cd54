"""`tolman check`: tests an agent against the interface, on a shortened development cell."""

import traceback
from functools import partial

from tolman.cli.printing import plain_console
from tolman.core.constructors import arms_of, build
from tolman.execution.worker import threads
from tolman.planning.plan import Plan
from tolman.planning.practice import ignored_recordings
from tolman_agents.base import ContractError
from tolman_experiments.runner import checks
from tolman_experiments.runner.handle import AgentFactory


def check(plan: Plan, name: str, agent: str) -> bool:
    """Return whether every rule holds. `name` is the agent's config key, and `agent` as typed."""
    console, passed = plain_console(), True
    plan.make_workspace()
    for pairing in (pairing for pairing in plan.pairings if name in plan.entered(pairing)):
        console.print(f"{agent}, with {pairing.experiment} on {pairing.env}", style="bold")
        cell = plan.test_jobs(pairing, name, 0, {})[0].cell
        factory = AgentFactory(partial(build, cell.agent_to_build), cell.fork)
        sample = checks.Sample.of(arms_of(cell, miniature=True)["main"])
        for rule, claim in checks.RULES.items():
            try:
                with threads(1):
                    rule(factory, sample)
            except Exception as error:
                why = str(error) if isinstance(error, ContractError) else traceback.format_exc()
                console.print(f"  FAILED  {claim}", style="bold red")
                console.print(f"          {why}")
                if isinstance(error, KeyError):
                    console.print(
                        f"Here the observations are {sample.probes[0].task.observation_space}.\n"
                        f"To leave out the tests that lack a key, add '+agents.{name}.needs=[KEY]'."
                    )
                passed = False
                break
            console.print(f"  ok      {claim}")
    for notice in ignored_recordings(plan, plan.pairings):
        console.print(notice, style="yellow")
    return passed
