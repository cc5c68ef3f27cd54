"""The platform's own cost per cell, beside Tune's with its stock MLflow callback."""

import io
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import Mock, patch

from gymnasium.spaces import Discrete

from tolman_envs.env import Task
from tolman_experiments.phases import Arm, Probe, Test, reward

STUDY = ["experiment=c1_habit", "agents=[]", "test._target_=scale.Trivial", "~test.settings"]
WORLDS = 50


class Toss(Task):
    observation_space = action_space = Discrete(2)
    fingerprint = "toss"

    def best_action(self):
        return 1

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(action), True, False, {}


class Trivial(Test):
    def arms(self, family, seeds):
        return {"main": Arm([Probe(Toss(), [], 1, {"score": reward})])}


def sized(cells):
    """The two bounds share the cells."""
    return [*STUDY, f"seeds={cells // 2 // WORLDS}", f"worlds={WORLDS}"]


def whole_study(cells):
    """Seconds from a cold start to the end of the mirroring, and the driver's peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, __file__, *sized(cells), f"output_dir={folder}"]
        megabytes = float(subprocess.check_output(command))
        return time.perf_counter() - started, megabytes


def drive(overrides):
    import tolman

    with redirect_stdout(io.StringIO()) as printed:
        study = tolman.run(overrides)
    assert study.succeeded
    assert "cannot use MLflow" not in printed.getvalue()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def each(work, few, many):
    """The seconds that one more takes, so without the start."""
    times = []
    for count in (few, many):
        started = time.perf_counter()
        work(count)
        times.append(time.perf_counter() - started)
    return (times[1] - times[0]) / (many - few)


@contextmanager
def as_on_a_large_cluster():
    """Each cell is queued alone, and comes back alone, as one that takes a second would."""
    from tolman.execution.on_ray import trials, tuner

    def run_trial(config, **given):
        from tolman.execution.on_ray import tuner

        tuner.POLL_SECONDS = 0
        tuner._run_trial(config, **given)

    with (
        patch.object(trials, "BATCHES_PER_CPU", 10**6),
        patch.object(tuner, "_run_trial", run_trial),
    ):
        yield


def on_one_ray(folder):
    """Seconds per stock trial, per cell in a batch, and per cell as on a large cluster."""
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    from tolman.planning.request import make_plan
    from tolman.storage.cells import Store
    from tolman.study.scheduler import Scheduler

    plan = make_plan([*sized(20_000), f"output_dir={folder}"])
    jobs, store = plan.test_jobs(plan.pairings[0], "random", 0, {}), Store(folder)

    def stock(trials):
        callback = MLflowLoggerCallback(f"sqlite:///{folder}/stock.db", experiment_name="stock")
        tune.Tuner(
            lambda config: tune.report({"score": 1.0}),
            tune_config=tune.TuneConfig(num_samples=trials, reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(folder), verbose=0, callbacks=[callback]),
        ).fit()

    with Scheduler(plan, Mock()) as scheduler:
        workers = scheduler.executor

        def ours(cells):
            workers.run(deque(jobs[:cells]), lambda job, outcome: store.put(job.cell, outcome))

        stock(2)  # Creates its store.
        per_trial, batched = each(stock, 20, 220), each(ours, 100, 10_000)
        with as_on_a_large_cluster():
            return per_trial, batched, each(ours, 400, 3_400)


def main():
    (small, _), (large, megabytes) = whole_study(1_000), whole_study(10_000)
    with tempfile.TemporaryDirectory() as folder:
        stock, batched, alone = on_one_ray(Path(folder))
    print(f"Tune with its stock MLflow callback: {stock * 1000:.0f} ms per empty trial")
    print(
        f"10,000 trivial cells: {large:.0f} s, {large / 10:.1f} ms each, "
        f"{large / 10_000 / stock:.3f} of a stock trial; the driver's peak is {megabytes:.0f} MB"
    )
    print(f"1,000 cells: {small:.0f} s. Ten times the cells take {large / small:.1f} times as long")
    print(f"Stored per second: {1 / batched:.0f} in batches, {1 / alone:.0f} one by one")


if __name__ == "__main__":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.chdir(Path(__file__).parent)
    drive(sys.argv[1:]) if sys.argv[1:] else main()
