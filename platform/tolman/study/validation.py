"""The stages of a validation: the oracle, training and tuning the impostors, then scoring all."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from threadpoolctl import threadpool_limits

from tolman.analysis.shortcuts import Finding, Result, assess, margin
from tolman.core.cell import hash_of
from tolman.core.constructors import build, class_of
from tolman.errors import InputError
from tolman.planning.components import AgentSpec
from tolman.planning.exploration import as_taken_by
from tolman.planning.plan import Plan
from tolman.planning.validation import Target, Validation, entered, role
from tolman.search.halving import Round
from tolman.storage.files import write_atomically
from tolman.study.scheduler import Scheduler
from tolman.study.trials import OpenProgress, Trial, Trials, seeds_for
from tolman_envs.sampling import ExhaustedError

FEWEST_CELLS = 20
"""The oracle is scored on this many. An impostor starts with them unless it was tuned there."""

MOST_CELLS = 4
"""An inconclusive agent's cells are doubled, up to this multiple of the usual number."""


def run_validation(validation: Validation, progress: OpenProgress) -> list[Finding]:
    """Return a finding for each judged condition and variant of each target."""
    plan = validation.plan
    with Scheduler(plan, progress) as scheduler:
        trials = Trials(plan, scheduler, progress)
        questions = list(_questions(validation, trials))
        entrants = [
            (number, _entrant(plan, question, name, progress))
            for number, question in enumerate(questions)
            for name in entered(plan, question.target)
        ]
        results = _score(plan, trials, _tune(plan, trials, [trial for _, trial in entrants]))
    grouped: list[list[Result]] = [[] for _ in questions]
    for (number, _), result in zip(entrants, results, strict=True):
        grouped[number].append(result)
    return [
        assess(plan, question.target, question.condition, question.variant, own)
        for question, own in zip(questions, grouped, strict=True)
    ]


def _questions(validation: Validation, trials: Trials) -> Iterator[Trial]:
    """The oracle's trial for each verdict that a study gives. Its probes name the variants."""
    asked = [
        Trial(target, name, "", trials.oracle, "scoring", _first_cells(target), controls=False)
        for target in validation.targets
        for name in dict.fromkeys(criterion.condition for criterion in target.pairing.criteria)
    ]
    few = [replace(trial, cells=math.ceil(trial.cells / 5)) for trial in asked]
    for trial, (rows, _) in zip(asked, trials.run("Oracle", few), strict=True):
        for variant in rows.variant[rows.condition == trial.condition].unique().tolist() or [""]:
            yield replace(trial, variant=variant)


def _first_cells(target: Target) -> int:
    return min(FEWEST_CELLS, target.cells)


def _entrant(plan: Plan, question: Trial, name: str, progress: OpenProgress) -> Trial:
    spec = plan.spec(question.target.pairing.experiment, name)
    if role(spec) == "oracle":
        return question
    cells = question.target.cells
    if role(spec) == "solver":
        cells = max(question.cells, cells // 2)
    elif question.target.impaired or not (spec.config.search or spec.config.training_cells):
        cells = question.cells
    target = question.target.taken_by(spec)
    trial = replace(question, target=target, agent=name, cells=cells, controls=True)
    if spec.config.training_cells:
        progress.stage(f"Training {name}")
        source = question.target.impaired and target.tuned_on
        taught = replace(trial, target=source or target)
        return replace(trial, settings=_trained(plan, taught, spec))
    return trial


def _trained(plan: Plan, trial: Trial, spec: AgentSpec) -> dict[str, Any]:
    """The settings that the agent's class fits to development cells. They are kept as JSON."""
    target, count = trial.target, spec.config.training_cells or 0
    if not (fit := getattr(class_of(spec.component), "fit", None)):
        raise InputError(f"agents.{trial.agent}.training_cells: its class has no method `fit`")
    taken = as_taken_by(spec.component, target.pairing.test)
    parts = [asdict(part) for part in (taken, target.family, spec.component)]
    key = hash_of([parts, plan.runner, trial.condition, count])
    path = plan.output_dir / "cells" / "trained" / key
    if trial.agent not in plan.config.rerun:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(path.read_bytes()))
    test, family = build(taken), build(target.family)
    scripts = (test.arms(family, seeds_for(target, "training", n)) for n in range(count))
    try:
        with threadpool_limits(1):
            settings = dict(fit(scripts, trial.condition))
    except ExhaustedError as error:
        raise InputError(f"{target.title} cannot be scripted in every cell: {error}") from None
    write_atomically(path, json.dumps(settings))
    return settings


def _tune(plan: Plan, trials: Trials, entrants: list[Trial]) -> list[Trial]:
    """Give each impostor the hyperparameters with which it comes nearest to passing."""
    size, rounds = plan.config.search, {}
    for number, trial in enumerate(entrants):
        spec = plan.spec(trial.target.pairing.experiment, trial.agent)
        if role(spec) == "impostor":
            rounds[number] = Round.first(spec, size.candidates, size.cells)
    while open_rounds := {n: own for n, own in rounds.items() if len(own.candidates) > 1}:
        tried = [
            replace(
                entrants[number],
                target=entrants[number].target.tuned_on or entrants[number].target,
                purpose="tuning",
                cells=min(own.cells, math.ceil(entrants[number].target.cells / 2)),
                settings=entrants[number].settings | candidate,
                controls=not own.is_screening,
            )
            for number, own in open_rounds.items()
            for candidate in own.candidates
        ]
        finished = list(zip(tried, trials.run("Tuning", tried), strict=True))
        for agent, why in {trial.agent: error for trial, (_, error) in finished if error}.items():
            trials.progress.note(f"Some candidates of {agent} failed: {why}", warning=True)
        margins = iter(
            -math.inf if error else margin(rows[rows.variant == trial.variant], trial.criteria)
            for trial, (rows, error) in finished
        )
        for number, own in open_rounds.items():
            rounds[number] = own.after([next(margins) for _ in own.candidates])
    return [
        replace(trial, settings=trial.settings | rounds[n].candidates[0]) if n in rounds else trial
        for n, trial in enumerate(entrants)
    ]


def _score(plan: Plan, trials: Trials, entrants: list[Trial]) -> list[Result]:
    """Score each on cells that it was not tuned on, and on more while that settles nothing."""
    waiting, results = dict(enumerate(entrants)), {}
    while waiting:
        finished, further = trials.run("Scoring", waiting.values()), {}
        for (number, trial), (rows, error) in zip(waiting.items(), finished, strict=True):
            spec = plan.spec(trial.target.pairing.experiment, trial.agent)
            tuned = {name: v for name, v in trial.settings.items() if name in spec.config.search}
            own = rows[rows.variant == trial.variant]
            results[number] = result = Result.of(
                trial.agent, role(spec), tuned, own, trial.criteria, error
            )
            most = MOST_CELLS * trial.target.cells
            if result.verdict == "inconclusive" and trial.cells < most:
                further[number] = replace(trial, cells=min(2 * trial.cells, most))
        waiting = further
    return [results[number] for number in range(len(entrants))]
