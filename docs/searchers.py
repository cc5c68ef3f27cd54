"""Compares the search algorithms at 16 candidates, and prints the table in studies.md.

Each search is repeated with several seeds. Its winner is scored on other development cells.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.stats import sem

from tolman.cli.printing import plain_console
from tolman.cli.progress import StudyProgress
from tolman.planning.request import make_plan
from tolman.study.scheduler import Scheduler
from tolman.study.tuning import Tuning
from tolman_experiments.seeds import Seeds

CASES = [
    ("t2_detour", "aliased_grid", "q_learning"),
    ("t3_shortcut", "landmark_grid", "cml"),
    ("t1_latent", "landmark_grid", "dqn"),
]
SEARCHES, FRESH_CELLS = 5, 12


def fresh(words, agent):
    """The winner's mean score and mastery."""
    plan = make_plan([*words, "audited=false", "search.candidates=16", *sys.argv[1:]])
    tuning = Tuning(plan, replace(plan.pairings[0], conditions=("main",)), agent)
    with Scheduler(plan, StudyProgress(plain_console(), plan.sizes)) as scheduler:
        scheduler.run(tuning.jobs, tuning.after)
        job = tuning.test_jobs()[0]
        seeds = [Seeds("dev", 100 + number, 0) for number in range(FRESH_CELLS)]
        jobs = [replace(job, cell=replace(job.cell, seeds=s, curves=False)) for s in seeds]
        found = [[o.measure("score"), o.measure("mastery")] for _, o in scheduler.run(jobs)]
    return np.mean(found, axis=0)


def row(experiment, env, agent):
    words = [f"experiment={experiment}", f"envs=[{env}]", f"agents=[{agent}]"]
    sobol, optuna = (
        np.array([fresh([*words, name, f"search.seed={n}"], agent) for n in range(SEARCHES)])
        for name in ("search.algorithm=sobol", "search.algorithm=optuna")
    )
    means = ["{:.2f} · {:.2f}".format(*found.mean(axis=0)) for found in (sobol, optuna)]
    gains = (optuna - sobol).sum(axis=1)
    shown = f"{gains.mean():+.2f} ± {sem(gains):.2f}"
    return [f"`{agent}`", f"`{experiment}`, `{env}`", *means, shown]


if __name__ == "__main__":
    for case in CASES:
        print(f"| {' | '.join(row(*case))} |", flush=True)
