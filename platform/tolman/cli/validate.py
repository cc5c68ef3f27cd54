"""`tolman validate`: the matrix of diagnostic agents by tests.

It uses development worlds and default hyperparameters, so that fixing a test never exposes a test
world. The mastery threshold is not applied: an impostor must fail the criterion itself.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from tolman.analysis.contrasts import judge
from tolman.analysis.tables import records, results_table
from tolman.cli.printing import plain_console, print_table
from tolman.cli.progress import StudyProgress
from tolman.config.schema import AgentConfig
from tolman.core.cell import Finished, Job
from tolman.planning.plan import Plan
from tolman.study.scheduler import Scheduler

SOLVER_SCORE = 0.9


@dataclass(frozen=True)
class Entry:
    agent: str
    column: str
    mean: float
    verdict: str
    fault: str | None


def validate(plan: Plan) -> bool:
    """Print the matrix, and say whether every test is valid."""
    console, jobs = plain_console(), list(_jobs(plan))
    progress = StudyProgress(console, Counter(job.agent for job in jobs))
    with progress, Scheduler(plan, progress) as scheduler:
        progress.stage("Validating")
        finished = scheduler.run(jobs)

    entries = list(_entries(plan, finished))
    columns = list(dict.fromkeys(entry.column for entry in entries))
    matrix: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in entries:
        shown = f"{entry.mean:.2f} {entry.verdict}{' WRONG' if entry.fault else ''}"
        matrix[entry.agent][entry.column] = shown
    rows = [
        [name, _role(spec.config), *(matrix[name].get(column, "") for column in columns)]
        for name, spec in plan.agents.items()
    ]
    print_table(console, ["agent", "role", *columns], rows)

    faults = [f"{e.agent} on {' '.join(e.column.split())}: {e.fault}" for e in entries if e.fault]
    errors = {job.agent: outcome.error for job, outcome in finished if outcome.failed}
    faults += [f"{agent} failed: {error}" for agent, error in errors.items()]
    solved = {name for spec in plan.agents.values() for name in spec.config.solves}
    faults += [f"{name} has no solver" for name in {p.experiment for p in plan.pairings} - solved]
    console.print("\n" + ("\n".join(faults) or "Every solver passes, and every impostor fails."))
    return not faults


def _role(agent: AgentConfig) -> str:
    return "oracle" if agent.bound == "upper" else "solver" if agent.solves else "impostor"


def _jobs(plan: Plan) -> Iterator[Job]:
    for pairing in plan.pairings:
        for name, spec in plan.entered(pairing).items():
            if not spec.config.solves or pairing.experiment in spec.config.solves:
                for job in plan.test_jobs(pairing, name, 0, {}):
                    yield replace(job, cell=replace(job.cell, curves=False))


def _entries(plan: Plan, finished: Finished) -> Iterator[Entry]:
    results = results_table(records(finished))
    for pairing in plan.pairings:
        here = results[(results.experiment == pairing.experiment) & (results.env == pairing.env)]
        for condition in dict.fromkeys(criterion.condition for criterion in pairing.criteria):
            criteria = [c for c in pairing.criteria if c.condition == condition]
            for (variant, agent), rows in here.groupby(["variant", "agent"], sort=False):
                suffix = "" if condition == "main" else condition
                heading = (pairing.experiment, pairing.env, variant, suffix)
                scores = rows.score[rows.condition == condition]
                role = _role(plan.agents[str(agent)].config)
                verdict = "" if role == "oracle" else judge(rows, criteria)
                column = "\n".join(map(str, filter(None, heading))) + f"\n{len(scores)} cells"
                fault = _fault(role, scores, verdict)
                yield Entry(str(agent), column, scores.mean(), verdict, fault)


def _fault(role: str, scores: "pd.Series[float]", verdict: str) -> str | None:
    if role == "oracle":
        return None if scores.min() == 1 else "the oracle must score 1 in every cell"
    if role == "solver":
        sound = verdict == "pass" and scores.mean() >= SOLVER_SCORE
        return None if sound else f"a solver must pass, with a score of at least {SOLVER_SCORE}"
    return None if verdict == "fail" else f"an impostor must fail outright, but this is {verdict}"
