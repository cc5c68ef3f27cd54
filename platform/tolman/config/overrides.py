"""Reads and writes overrides, in Hydra's grammar."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from tolman.config.files import MAX_DEPTH, options
from tolman.errors import InputError, suggest

LIST_GROUPS = ("agents", "envs")
"""The groups from which several options are chosen at once."""


def parse(overrides: Sequence[str]) -> list[Override]:
    """Raises `InputError` for one that cannot be read."""
    parser = OverridesParser.create()
    return [_parse_one(parser, text) for text in overrides]


def leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a nested dictionary, with its dotted key."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def as_overrides(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """An override for each leaf of a nested dictionary."""
    return (f"{key}={as_value(value)}" for key, value in leaves(values, prefix))


def as_value(value: Any) -> str:
    """The text that Hydra reads as this value."""
    if isinstance(value, str):
        return QuotedString(value, Quote.double).with_quotes()
    if isinstance(value, Mapping):
        keys = [re.sub(r"[\\()\[\]{}:=, ]", r"\\\g<0>", str(key)) for key in value]
        items = zip(keys, map(as_value, value.values()), strict=True)
        return "{" + ",".join(f"{key}:{text}" for key, text in items) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_value, value))}]"
    return "null" if value is None else repr(value).lower()


def defined_entries(overrides: Sequence[Override]) -> set[str]:
    """The agents and envs that overrides define, such as `agents.mine`. These need no file."""
    return {override.key_or_group.removesuffix("._target_") for override in overrides}


def chosen_files(group: str, value: Any, folder: Path, defined: set[str]) -> list[str]:
    """The config files that `group=value` names. Raises `InputError` if one is unknown."""
    if isinstance(value, list) and group not in LIST_GROUPS:
        raise InputError(f"{group} takes one name; for several, write -m {group}=a,b")
    valid = options(folder, group)
    names = [str(name) for name in (value if isinstance(value, list) else [value])]
    for name in names:
        if name not in valid and (group not in LIST_GROUPS or f"{group}.{name}" not in defined):
            raise InputError(f"{group}: there is no '{name}'. {_hint(group, name, valid)}")
    return [name for name in dict.fromkeys(names) if name in valid]


def _hint(group: str, name: str, valid: list[str]) -> str:
    if group in LIST_GROUPS and "." in name:
        return f"Enter a class of your own as +{group}.mine._target_={name}"
    if name in options(Path("conf"), group):
        return f"For conf/{group}/{name}.yaml, add --config-dir conf"
    own = " Your own is named as module.Class." if group == "agents" else ""
    return suggest(name, valid) + own


def _parse_one(parser: OverridesParser, text: str) -> Override:
    """Hydra's grammar needs quotes around a path with accents or brackets, so retry with them."""
    key, equals, value = text.partition("=")
    brackets = itertools.accumulate((c in "[{") - (c in "]}") for c in value)
    if key.count(".") + max(brackets, default=0) > MAX_DEPTH:
        raise InputError(f"{key[:60]}: this is nested more than {MAX_DEPTH} deep")
    with suppress(HydraException):
        return parser.parse_overrides([text])[0]
    if equals and not value.startswith(tuple("[{'\"")):
        with suppress(HydraException):
            return parser.parse_overrides([f"{key}={as_value(value)}"])[0]
    raise InputError(
        f"cannot read '{text}': write KEY=VALUE, and a list as 'KEY=[a,b]', within the quotes"
    )
