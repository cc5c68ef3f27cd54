"""Compares the search algorithms at 16 candidates, and prints the table in studies.md.

Each search is repeated with several seeds. Its winner, and the best of the candidates that it drew
(so without the defaults), are scored on other development cells.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.stats import sem

from tolman.cli.printing import plain_console
from tolman.cli.progress import StudyProgress
from tolman.planning.request import make_plan
from tolman.search.selection import merit
from tolman.study.scheduler import Scheduler
from tolman.study.tuning import Tuning
from tolman_experiments.seeds import Seeds

CASES = [
    ("t2_detour", "aliased_grid", "q_learning"),
    ("t3_shortcut", "landmark_grid", "cml"),
    ("t1_latent", "landmark_grid", "dqn"),
]
SEARCHES, FRESH_CELLS = 5, 12


def searched(words, agent):
    """Score plus mastery on fresh cells, of the winner and of the best drawn candidate."""
    plan = make_plan([*words, "audited=false", "search.candidates=16", *sys.argv[1:]])
    tuning = Tuning(plan, replace(plan.pairings[0], conditions=("main",)), agent)

    def rank(number):
        outcomes = [outcome for job, outcome in tuning.finished if job.candidate == number]
        return merit(outcomes, "mastery", tuning.pairing.mastery)

    def fresh(number):
        job = tuning.test_jobs(number)[0]
        seeds = [Seeds("dev", 100 + n, 0) for n in range(FRESH_CELLS)]
        jobs = [replace(job, cell=replace(job.cell, seeds=s, curves=False)) for s in seeds]
        return np.mean([o.measure("score") + o.measure("mastery") for _, o in scheduler.run(jobs)])

    with Scheduler(plan, StudyProgress(plain_console(), plan.sizes)) as scheduler:
        scheduler.run(tuning.jobs, tuning.after)
        return fresh(None), fresh(max(range(1, 16), key=rank))


def row(experiment, env, agent):
    words = [f"experiment={experiment}", f"envs=[{env}]", f"agents=[{agent}]"]
    sobol, optuna = (
        np.array([searched([*words, name, f"search.seed={n}"], agent) for n in range(SEARCHES)])
        for name in ("search.algorithm=sobol", "search.algorithm=optuna")
    )
    figures = [
        f"{a.mean():.2f} | {b.mean():.2f} | {(b - a).mean():+.2f} ± {sem(b - a):.2f}"
        for a, b in zip(sobol.T, optuna.T, strict=True)
    ]
    return [f"`{agent}`", f"`{experiment}`, `{env}`", *figures]


if __name__ == "__main__":
    for case in CASES:
        print(f"| {' | '.join(row(*case))} |", flush=True)
