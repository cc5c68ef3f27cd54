"""Mirrors a study in MLflow as it runs. If that fails, the same command completes it later."""

from collections.abc import Callable
from typing import Self

from tolman.config.schema import as_plain
from tolman.core.cell import Job, Outcome
from tolman.planning.plan import Plan
from tolman.storage.folder import Study
from tolman.tracking import description, views
from tolman.tracking.addresses import address_of
from tolman.tracking.children import Children
from tolman.tracking.runs import Address, End, Progress, Run, key, params
from tolman.tracking.tracker import Tracker

PROGRESS_STEPS = 100
"""The parent's progress is updated at most so many times."""


def study_address(plan: Plan) -> Address:
    return address_of(as_plain(plan.config, {"tracking", "experiment"}), plan.output_dir, plan.id)


class Mirror(Tracker):
    """A parent run for the study, with its children. Mirroring twice changes nothing."""

    def __init__(self, plan: Plan, warn: Callable[[str], None]) -> None:
        config = plan.config
        size = {"seeds": config.seeds, "worlds": config.worlds, **config.search.model_dump()}
        parent = Run(
            name=f"{config.experiment} {config.profile} {config.split} {plan.id}",
            tags={"experiment": config.experiment, "stage": "study", "split": config.split},
            params=params(size | {"envs": sorted(config.envs), "agents": sorted(config.agents)}),
        )
        super().__init__(study_address(plan), parent, warn)
        self.children, self.done, self.total = Children(plan), 0, plan.sizes.total()
        self.working = False

    def __enter__(self) -> Self:
        super().__enter__()
        prefixes = list(dict.fromkeys(entry.prefix for entry in self.children.entries.values()))
        self.send(views.seeds(self.address.id))
        self.send(views.candidates(self.address.id, prefixes))
        return self

    def before_work(self) -> None:
        """Some cell has to be run, so a parent that had ended runs again."""
        self.working = True
        self._show_progress()
        self.check()

    def on_outcome(self, job: Job, outcome: Outcome) -> None:
        for run in self.children.add(job, outcome):
            self.send(run)
        self.done += 1
        if self.working and self.done % -(-self.total // PROGRESS_STEPS) == 0:
            self._show_progress()

    def add_agents(self, study: Study) -> None:
        """Sum up each agent, once the study's tables are written."""
        for run in (runs := list(self.children.agents(study.summary))):
            self.send(run)
        self.send(views.agents(self.address.id, runs))

    def complete(self, study: Study) -> None:
        """Give the parent the study's files and verdicts, and end it."""
        judged = study.summary[study.summary.verdict != ""]
        names = judged[["experiment", "env", "variant", "agent", "condition"]].to_numpy().tolist()
        tags = {key("verdict", *name): v for name, v in zip(names, judged.verdict, strict=True)}
        tags["label"] = study.manifest["label"]
        text = description.of_study(study)
        self.finish(End("FINISHED" if study.succeeded else "FAILED", study.path, text, tags))

    def _show_progress(self) -> None:
        text = description.while_running(self.address.id, self.done, self.total)
        self.send(Progress(self.done / self.total, text))
