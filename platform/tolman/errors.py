"""How bad input is refused."""

import difflib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_CREDENTIALS = re.compile(
    r"(?<=://)\S+(?=@)|([?&;][^=&;\s]*(?:pass|pwd|token|key|secret)[^=&;\s]*=)[^&;\s']+", re.I
)


class InputError(ValueError):
    """Input that cannot be used. The message names the key or file, and what would be right."""

    def __init__(self, message: str) -> None:
        """A message may quote the input, so the credentials of any address are struck out."""
        super().__init__(_CREDENTIALS.sub(r"\1***", message))


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to this one, and then all of them."""
    names = sorted(valid)
    if not names:
        return "There are none to choose from."
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Valid: {', '.join(names)}."


def describe(error: "ValidationError", key: str = "") -> str:
    """The first fault, as `key: what is wrong`."""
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
