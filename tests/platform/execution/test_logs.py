"""An agent's log records reach the caller's `logging`. test_on_ray.py checks that on Ray."""

import logging
from collections import deque
from dataclasses import replace

import pytest

from tolman.execution.inline import Inline
from tolman.execution.logs import MAX_RECORDS, emit, logger_levels
from tolman.execution.process import Supervisor
from tolman.planning.request import make_plan
from tolman.study.stages import planned_jobs

AGENTS = """
    import logging, os, sys
    from tolman_agents.random import RandomAgent

    log = logging.getLogger("mine.agent")

    class Talks(RandomAgent):
        def act(self, observation):
            print("noise", file=sys.stderr)
            log.debug("fine detail")
            log.info("progress")
            log.warning("loss is %.1f", 0.5)
            try:
                1 / 0
            except ZeroDivisionError as error:
                log.exception("caught")
                raise SystemExit from error

    class Floods(RandomAgent):
        def act(self, observation):
            logging.getLogger("ray.tune").error("chatter")
            logging.getLogger("library").warning("malformed %d", "call")
            for number in range(1000):
                log.warning("line %d", number)
            logging.warning("last words")
            raise SystemExit

    class Crashes(RandomAgent):
        def act(self, observation):
            log.error("about to crash")
            os._exit(3)
"""


@pytest.fixture
def job_of(write):
    write("talking.py", AGENTS)

    def job_of(name):
        words = ["experiment=t2_detour", "profile=smoke", "envs=[landmark_grid]", "agents=[]"]
        plan = make_plan([*words, f"+agents.mine._target_=talking.{name}"])
        return next(job for job in planned_jobs(plan) if job.agent == "mine")

    return job_of


@pytest.mark.parametrize("isolate", [False, True])
def test_records_arrive_at_the_callers_level(job_of, caplog, isolate):
    caplog.set_level(logging.INFO, "mine")
    job = job_of("Talks")
    queue = deque([replace(job, cell=replace(job.cell, isolate=isolate))])
    Inline(60).run(queue, lambda *result: None)
    assert [
        (r.name, r.levelname, r.filename, r.message.split("\n")[0]) for r in caplog.records
    ] == [
        ("mine.agent", "INFO", "talking.py", "progress"),
        ("mine.agent", "WARNING", "talking.py", "loss is 0.5"),
        ("mine.agent", "ERROR", "talking.py", "caught"),
    ]
    assert "ZeroDivisionError" in caplog.text


def test_each_cells_records_are_bounded_and_survive_a_crash(job_of, caplog):
    supervisor, errors = Supervisor(), []

    def messages(name):
        caplog.clear()
        outcome, logs = supervisor.run(job_of(name).cell, 60, logger_levels(), lambda: None)
        errors.append(outcome.error)
        emit(logs)
        return caplog.messages

    try:
        *lines, last_kept, other = messages("Floods")
        assert lines == [f"line {number}" for number in range(MAX_RECORDS - 1)]
        assert last_kept.endswith("further records from mine are dropped)")
        assert other == "last words"
        assert [text.split("\n")[0] for text in messages("Talks")] == ["loss is 0.5", "caught"]
        assert messages("Crashes") == ["about to crash"]
        assert errors[-1] == "ERROR:mine.agent:about to crash\nits process ended with status 3"
    finally:
        supervisor.close()
