"""What agents tallied, such as a language model's replies and tokens."""

from collections.abc import Sequence

from tolman.core.manifest import Usage


def usage_table(entries: Sequence[Usage]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each test and agent."""
    names = sorted({name for entry in entries for name in entry["counts"]}, key=_order)
    rows = [
        [
            f"{e['experiment']} {e['env']}",
            e["agent"],
            *(f"{e['counts'].get(n, 0):,}" for n in names),
        ]
        for e in entries
    ]
    return ["test", "agent", *(name.replace("_", " ") for name in names)], rows


def _order(name: str) -> tuple[bool, bool, int]:
    """Replies first and maxima last, and a whole before its parts."""
    return "replies" not in name, name.startswith("max_"), len(name)
