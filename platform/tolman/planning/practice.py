"""What a study says of agents that ignore recordings: those with `needs_practice`."""

from collections import defaultdict
from collections.abc import Iterable

from tolman.core.constructors import arms_of
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman_experiments.phases import Practice, Probe, Replay

_PROBED_FIRST = (
    "{agent} ignores recordings (needs_practice), and is probed before any practice in {tests}, so "
    "it gets no verdict there. Add exploration=own, to give it live steps in their place."
)
_PRACTICE_ONLY = (
    "{agent} ignores recordings (needs_practice), so in {tests} it learns from its practice alone. "
    "Add exploration=own, to give it live steps in their place."
)


def ignored_recordings(plan: Plan, pairings: Iterable[Pairing]) -> list[str]:
    """A message for each agent to which these pairings hand recordings that it will ignore."""
    tests: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for pairing in pairings:
        agents = [n for n, spec in plan.entered(pairing).items() if spec.config.needs_practice]
        if agents and (message := _message(plan, pairing, agents[0])):
            for agent in agents:
                tests[agent, message][pairing.experiment] = None
    return [text.format(agent=a, tests=", ".join(names)) for (a, text), names in tests.items()]


def _message(plan: Plan, pairing: Pairing, agent: str) -> str | None:
    cell = plan.search_jobs(pairing, agent, 0, {})[0].cell
    phases = arms_of(cell, miniature=True)["main"].phases
    if not any(isinstance(phase, Replay) and phase.recordings for phase in phases):
        return None
    live = (p for p in phases if isinstance(p, Probe) or (isinstance(p, Practice) and p.steps))
    return _PROBED_FIRST if isinstance(next(live, None), Probe) else _PRACTICE_ONLY
