"""What a study says of agents that ignore recordings: those with `needs_practice`."""

from collections import defaultdict
from collections.abc import Iterable

from tolman.core.constructors import arms_of
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman_experiments.exploration import why_not_live
from tolman_experiments.phases import Practice, Probe, Replay

_PROBED_FIRST = "and is probed before any practice in {tests}, so it gets no verdict there."
_PRACTICE_ONLY = "so in {tests} it learns from its practice alone."
_ADVICE = " Add exploration=own, to give it live steps in place of the recordings."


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
    arms = arms_of(cell, miniature=True)
    phases = arms["main"].phases
    if not any(isinstance(phase, Replay) and phase.recordings for phase in phases):
        return None
    live = (p for p in phases if isinstance(p, Probe) or (isinstance(p, Practice) and p.steps))
    effect = _PROBED_FIRST if isinstance(next(live, None), Probe) else _PRACTICE_ONLY
    advice = "" if why_not_live(arms) else _ADVICE
    return "{agent} ignores recordings (needs_practice), " + effect + advice
