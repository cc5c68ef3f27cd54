"""The record of what `tolman validate` found, and what it means for a study's verdicts."""

import json
import math
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import yaml
from filelock import FileLock
from pydantic import TypeAdapter

from tolman.analysis.shortcuts import Finding
from tolman.config.files import BUILT_IN
from tolman.config.overrides import as_overrides
from tolman.core.cell import Component, Explored, hash_of
from tolman.core.constructors import class_of, defaults
from tolman.core.identity import files_hash, is_released, released
from tolman.core.manifest import Standing, ValidationEntry
from tolman.errors import InputError
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman.planning.protocols import OWN, SHORT, built_in_protocols
from tolman.planning.senses import senses, unimpaired, with_senses
from tolman.planning.validation import Validation, is_built_in
from tolman.storage.files import json_text, write_atomically
from tolman_envs.senses.settings import Senses

RECORD = BUILT_IN / "validation.json"

_CLEARANCE = 0.05
"""How far a changed threshold must stay above the best impostor's mean: about its error."""

SHIPPED_LEVEL = 0.1
"""The noise, or slip, that the shipped record covers. It also stands for any that is lower."""

_ENTRIES = TypeAdapter(dict[str, ValidationEntry])


def local_record(output_dir: Path) -> Path:
    return output_dir / RECORD.name


def destination(validation: Validation, *, shipped: bool) -> Path:
    """The record that is to be written. Raises `InputError` if it cannot take the findings."""
    path = RECORD if shipped else local_record(validation.plan.output_dir)
    read(path)
    for target in validation.targets if shipped else ():
        if target.doubt:
            raise InputError(f"--record: this would vouch for no pass: {target.doubt}")
        if not all(map(is_as_released, target.pairings.values())):
            raise InputError(
                f"--record takes only built-in protocols as released, and {target.title} is not "
                "one. After an edit, run `make versions` first"
            )
    return path


def read(path: Path) -> dict[str, ValidationEntry]:
    try:
        return _ENTRIES.validate_python(json.loads(path.read_bytes())) if path.exists() else {}
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it, and run tolman validate again") from None


def keep(findings: Iterable[Finding], path: Path, output_dir: Path) -> int:
    """Merge into the record at `path` the findings that vouch for something, and count them."""
    new = {
        key(pairing, finding.target.family, profile, finding.condition, finding.variant): _entry(
            finding, profile
        )
        for finding in findings
        for profile, pairing in finding.target.pairings.items()
        if not finding.target.doubt
    }
    if new:
        with FileLock(output_dir / ".locks" / RECORD.stem):
            write_atomically(path, json_text(dict(sorted((read(path) | new).items()))))
    return len(new)


def is_as_released(pairing: Pairing) -> bool:
    """Whether this is a built-in protocol, with no change to its code, settings or criteria."""
    if isinstance(pairing.test, Explored) and not is_released(pairing.test.explorer_source):
        return False
    name = pairing.protocol.removesuffix(f"+{OWN}").removesuffix(f"+{SHORT}")
    return name in built_in_protocols() and not pairing.departures


def key(
    pairing: Pairing,
    family: Component,
    profile: str,
    condition: str,
    variant: str,
    *,
    changes: bool = True,
) -> str:
    """An entry's name. Without `changes`, that of the protocol from which the pairing departs."""
    name = pairing.protocol.partition("+")[0]
    if isinstance(pairing.test, Explored):
        name += f"+{OWN}-{pairing.test.explorer_source.partition('.')[0]}"
    if changes and not is_as_released(pairing):
        criteria = sorted(
            (c.name, c.threshold) for c in pairing.criteria if c.condition == condition
        )
        name += f"+{hash_of([_describe(pairing.test), criteria])[:12]}"
    return " ".join(filter(None, [name, _describe(family), _size(profile), condition, variant]))


def _size(profile: str) -> str:
    """A user's own profile leaves a test's settings as they are in `quick`."""
    return profile if profile in ("smoke", SHORT, "full") else "quick"


def _describe(part: Component) -> str:
    """Its class, version and settings. Files go by their content, and libraries do not count."""
    paths = [*part.depends_on, *part.inputs]
    settings = defaults(class_of(part)) | part.settings
    settings = {n: v for n, v in settings.items() if (n, v) not in vars(Senses()).items()}
    terms = [f"{name}={value!r}" for name, value in sorted(settings.items()) if value not in paths]
    terms += [f"files={files_hash(paths)}"] if paths else []
    return f"{part.target}-{part.source.partition('.')[0]}({', '.join(terms)})"


def _entry(finding: Finding, profile: str) -> ValidationEntry:
    solver, pairing = finding.solver, finding.target.pairing
    entry: ValidationEntry = {
        "protocol": pairing.protocol,
        "env": finding.target.where,
        "profile": profile,
        "condition": finding.condition,
        "variant": finding.variant,
        "valid": not finding.faults,
        "solver": None,
        "best": {},
    }
    if finding.faults:
        entry["faults"] = {who: why.partition("\n")[0] for who, why in finding.faults.items()}
    if solver and solver.estimates:
        score = round(solver.mean, 3)
        entry["solver"] = {"agent": solver.agent, "score": score, "cells": solver.cells}
    for criterion in finding.criteria:
        if best := finding.best(criterion):
            score = round(best.estimates[criterion.name].mean, 3)
            entry["best"][criterion.name] = {
                "agent": best.agent,
                "score": score,
                "cells": best.cells,
            }
    return entry


def standing(plan: Plan, pairing: Pairing, variant: str, condition: str) -> Standing:
    """Whether the study may give `pass` for one condition and variant, and on what evidence.

    What was found in the study's own `output_dir` wins over the shipped record. Under any senses,
    the test must also be valid with perfect senses, for which impostors were written.
    """
    own_variant = variant if variant in pairing.families else next(iter(pairing.families))
    family = pairing.families[own_variant]

    def under(other: Component) -> Standing:
        changed = replace(pairing, families={own_variant: other})
        return _standing(plan, changed, variant, condition)

    own = under(family)
    if not senses(family):
        return own
    if not own["entry"] and unimpaired(family):
        harder = under(raised := _raised(family))
        if harder["entry"] and harder["allows_pass"]:
            ends = f"with perfect senses and at {senses(raised)}"
            own = _noting(harder, f"It was validated {ends}, not in between.")
    if not own["allows_pass"] or not (entry := own["entry"]):
        return own
    if not (bound := under(with_senses(family, {})))["allows_pass"]:
        return _noting(bound, "Under senses, a pass needs a valid test with perfect senses too.")
    best = dict(entry["best"])
    for name, rival in bound["entry"]["best"].items() if bound["entry"] else ():
        best[name] = max(best.get(name, rival), rival, key=lambda found: found["score"])
    return {**own, "entry": {**entry, "best": best}}


def may_give(verdict: str, plan: Plan, pairing: Pairing, variant: str, condition: str) -> bool:
    """Whether the verdict stands. A `pass` needs a validation that covers it.

    A test that has failed its validation under `exploration=own` judges no agent at all there.
    """
    live = isinstance(pairing.test, Explored) and verdict in ("fail", "inconclusive")
    if verdict != "pass" and not live:
        return True
    found = standing(plan, pairing, variant, condition)
    invalid = bool(found["entry"] and not found["entry"]["valid"])
    return found["allows_pass"] or (live and not invalid)


def _raised(family: Component) -> Component:
    """The family with any noise or slip under `SHIPPED_LEVEL` raised to it."""
    own = senses(family).changes
    levels = {name: max(own[name], SHIPPED_LEVEL) for name in ("noise", "slip") if name in own}
    return with_senses(family, own | levels)


def _noting(found: Standing, text: str) -> Standing:
    return {**found, "note": f"{text} {found['note']}".strip()}


def _standing(plan: Plan, pairing: Pairing, variant: str, condition: str) -> Standing:
    """The standing by the entry of the pairing's one family alone."""
    ((own_variant, family),) = pairing.families.items()
    probed = "" if variant == own_variant else variant
    entries = read(RECORD) | read(local_record(plan.output_dir))
    profile = pairing.own_config["profile"]
    where = (pairing, family, profile, condition, probed)
    exact, usual = entries.get(key(*where)), entries.get(key(*where, changes=False))
    entry = exact or (usual if is_built_in(pairing) else None)
    valid = bool(entry and entry["valid"])

    def found(allows_pass: bool, note: str) -> Standing:
        values = {"allows_pass": allows_pass, "note": note, "entry": entry}
        return cast(Standing, {"variant": variant, "condition": condition, **values})

    if built_in_protocols().get(pairing.protocol.partition("+")[0]):
        if not plan.registration:
            return found(
                False,
                "This protocol is superseded, so an agent that meets its criteria is unvalidated. "
                "Only the present version can give a pass.",
            )
        if plan.registration.frozen["format"] == 1:  # It was frozen before a pass needed an entry.
            return found(True, "")
    if entry and not exact and (keys := _weakened(pairing, condition, entry)):
        return found(
            False,
            f"The changes to {', '.join(keys)} may let in a known shortcut, so an agent that meets "
            "the criteria is unvalidated. To validate them, run this with the same changes: "
            + _command(plan, pairing, own_variant),
        )
    if valid:
        uncovered = "" if exact else ", ".join(pairing.departures) or "the test's code"
        return found(True, uncovered and f"Validation did not cover the changes to {uncovered}.")
    if profile == "smoke":
        return found(not is_built_in(pairing), "No validation covers the profile smoke.")
    state = "failed its validation" if entry else "has not been validated"
    if faults := entry and entry.get("faults"):
        state += f" ({'; '.join(f'{who}: {why}' for who, why in faults.items())})"
    command = _command(plan, pairing, own_variant)
    if not is_built_in(pairing):
        return found(
            True,
            f"This test {state}, so a pass may come from a shortcut. To validate it, run this "
            f"with the study's --config-dir and changes to the test: {command}",
        )
    if entry and isinstance(pairing.test, Explored):
        return found(
            False,
            f"Under exploration={OWN} this test {state} in these worlds, so it gives scores but "
            "no pass or fail. Use other worlds, or exploration=recorded.",
        )
    return found(
        False,
        f"This test {state} in these worlds, so an agent that meets the criteria is unvalidated. "
        f"To validate it, run this and then the study again: {command}",
    )


def _weakened(pairing: Pairing, condition: str, entry: ValidationEntry) -> list[str]:
    """The changed keys that undo a later version's design, or that a known impostor might meet."""
    name = entry["protocol"]
    first = released()[f"{name.rpartition('-')[0]}-v1"]["quick"]
    keys = [key for key in pairing.departures if key.startswith("test.") and key not in first]
    thresholds = {c.name: c.threshold for c in pairing.criteria if c.condition == condition}
    for criterion, best in entry["best"].items():
        too_low = thresholds.get(criterion, -math.inf) < best["score"] + _CLEARANCE
        if too_low and f"criteria.{criterion}" in pairing.departures:
            keys.append(f"criteria.{criterion}")
    return keys


def _command(plan: Plan, pairing: Pairing, variant: str) -> str:
    """It names no threshold, since those may be sealed."""
    name = pairing.protocol.rpartition("-")[0] if is_built_in(pairing) else pairing.experiment
    env = pairing.own_config["envs"][pairing.env]
    path = BUILT_IN / "envs" / f"{pairing.env}.yaml"
    usual: Any = yaml.safe_load(path.read_bytes())[pairing.env] if path.exists() else {}
    values = {k: v for k, v in env.items() if v and k not in usual}
    values |= {"_target_": env["_target_"]} if env["_target_"] != usual.get("_target_") else {}
    settings, given = pairing.families[variant].settings, usual.get("settings", {})
    profile = _size(pairing.own_config["profile"]).replace("smoke", "quick")
    given |= usual.get("profiles", {}).get(profile, {}).get("settings", {})
    values["settings"] = {
        k: v for k, v in settings.items() if k != pairing.varied and given.get(k, ...) != v
    }
    if pairing.varied:
        usual_value = getattr(Senses, pairing.varied, None)
        values["variants"] = {pairing.varied: [settings.get(pairing.varied, usual_value)]}
    words = [
        f"experiment={name}",
        f"envs=[{pairing.env if usual else ''}]",
        *(
            re.sub(r'="([\w./-]+\D)"$', r"=\1", w)
            for w in as_overrides(values, f"envs.{pairing.env}.")
        ),
        f"profile={profile}",
    ]
    if isinstance(pairing.test, Explored):
        words.append(f"exploration={OWN}")
    if plan.output_dir != Path.cwd() / "runs":
        words.append(f"output_dir={plan.output_dir}")
    return shlex.join(["tolman", "validate", *words])
