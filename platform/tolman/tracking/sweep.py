"""A sweep's parent run, under which its studies' runs are nested."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tolman.planning.plan import Plan
from tolman.tracking import description
from tolman.tracking.mirror import study_address
from tolman.tracking.runs import EXPERIMENT_ID, RUN_ID, End, Run, params
from tolman.tracking.tracker import Tracker

SHARED_EXPERIMENT = "sweeps"
"""MLflow nests runs only within one experiment, so a sweep over several is tracked in this."""


def in_one_experiment(plans: Sequence[Plan]) -> list[Plan]:
    """The plans, with `tracking.experiment` set where they would be tracked apart without it."""
    if len({study_address(plan).experiment for plan in plans}) == 1:
        return list(plans)

    def shared(plan: Plan) -> Plan:
        name = plan.config.tracking.experiment or SHARED_EXPERIMENT
        tracking = plan.config.tracking.model_copy(update={"experiment": name})
        return replace(plan, config=plan.config.model_copy(update={"tracking": tracking}))

    return [shared(plan) for plan in plans]


class SweepRun(Tracker):
    """The run is in the first study's store. `swept` has the values of each key, as text.

    Each study's run is named by its entry in `labels`.
    """

    def __init__(
        self,
        id: str,
        plans: Sequence[Plan],
        labels: Sequence[str],
        swept: Mapping[str, str],
        warn: Callable[[str], None],
    ) -> None:
        first, *_ = addresses = [
            replace(study_address(plan), swept=label)
            for plan, label in zip(plans, labels, strict=True)
        ]
        store = first.uri or first.output_dir
        members = [each for each in addresses if (each.uri or each.output_dir) == store]
        parent = Run(" ".join(["sweep", *swept, id]), {"stage": "sweep"}, params(swept))
        super().__init__(replace(first, id=id), parent, warn, members)

    def complete(
        self, folder: Path, header: Sequence[str], rows: Sequence[Sequence[str]], *, succeeded: bool
    ) -> None:
        """Give the run the folder's files, show this table on its page, and end it."""
        plot = f"[Plot](#/experiments/{EXPERIMENT_ID}/runs/{RUN_ID}/artifacts/sweep.png)"
        head, *body = ([description.text(cell) for cell in row] for row in (header, *rows))
        text = description.fitted([plot, "", *description.table(head, body)])
        self.finish(End("FINISHED" if succeeded else "FAILED", folder, text))
