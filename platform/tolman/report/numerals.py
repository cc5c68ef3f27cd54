"""How scores, shares and intervals are written, wherever they are shown."""

import math
from decimal import Decimal
from typing import Any

from tolman.analysis.statistics import ENOUGH_UNITS


def number(value: float) -> str:
    return "–" if math.isnan(value) else f"{round(value, 2) + 0.0:.2f}"


def percent(share: float) -> str:
    """Never 0% or 100%, unless it is so."""
    text = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < share < 1 else text


def interval(n: int, low: float, high: float) -> str:
    return "–" if n < 2 else f"{'~' if n < ENOUGH_UNITS else ''}[{number(low)}, {number(high)}]"


def signed_interval(n: int, low: float, high: float) -> str:
    """The same, with more digits where rounding would make it seem to hold 0."""
    text = interval(n, low, high)
    if low > 0:
        return text.replace("[0.00,", f"[{_first_digit(low)},")
    return text.replace(" 0.00]", f" {_first_digit(high)}]") if high < 0 else text


def interval_of(row: dict[Any, Any]) -> str:
    """That of a row of `summary` or `comparisons`. Only a difference is read for its sign."""
    is_difference = "other_agent" in row or "-" in row["condition"]
    return (signed_interval if is_difference else interval)(row["n"], row["low"], row["high"])


def _first_digit(value: float) -> str:
    return f"{Decimal(f'{value:.1g}'):f}"
