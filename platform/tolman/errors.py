"""The error for bad input, and the wording of its messages."""

import difflib
import importlib.util
import re
import shlex
from collections.abc import Iterable
from importlib.metadata import requires
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_CREDENTIALS = re.compile(
    r"(?<=://)\S+(?=@)|([?&;][^=&;\s]*(?:pass|pwd|token|key|secret)[^=&;\s]*=)[^&;\s']+", re.I
)


class InputError(ValueError):
    """Input that cannot be used. The message names the key or file, and what would be right."""

    def __init__(self, message: str) -> None:
        """Mask the credentials of any URL, since a message may quote the input."""
        super().__init__(masked(message))


def masked(text: str) -> str:
    """The text, with the credentials of any URL replaced by `***`."""
    return _CREDENTIALS.sub(r"\1***", text)


def suggest(name: object, valid: Iterable[str]) -> str:
    """A "Did you mean ...?" for the closest valid name, followed by all valid names."""
    names = sorted(valid)
    if not names:
        return "There are none to choose from."
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Valid: {', '.join(names)}."


def require_extra(extra: str, module: str, key: str) -> None:
    """Raise InputError, with the command that installs it, if an extra's module is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(missing_extra(extra, key))


def missing_extra(extra: str, key: str) -> str:
    """It names the extra's packages, since Tolman may have come from a folder, a wheel or git."""
    listed = (line.partition(";") for line in requires("tolman") or ())
    packages = [package.strip() for package, _, marker in listed if f"'{extra}'" in marker]
    return f"{key} needs the extra '{extra}'. Run: pip install {shlex.join(packages)}"


def describe(error: "ValidationError", key: str = "") -> str:
    """Pydantic's first error, as `key: what is wrong`."""
    fault = error.errors()[0]
    place = key or ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        problem = "a value is needed"
    elif fault["type"] == "literal_error":
        valid = [word.strip("',") for word in fault["ctx"]["expected"].split() if word != "or"]
        problem = f"there is no '{fault['input']}'. {suggest(fault['input'], valid)}"
    else:
        problem = f"{fault['msg'].removeprefix('Input ')}, but is {fault['input']!r}"
    return f"{place}: {problem}" if place else problem
