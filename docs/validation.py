"""Puts the table of conf/validation.json into validation.md."""

import re
from collections import defaultdict
from pathlib import Path

from tolman.analysis.validity import RECORD, read
from tolman.report.numerals import number

PAGE = Path(__file__).with_suffix(".md")
HEADER = ["Protocol", "Family", "Verdict for", "Valid", "Solver", "Best impostor", "Profiles"]


def shown(found):
    return f"{number(found['score'])} (`{found['agent']}`)" if found else "none"


def table(entries):
    profiles = defaultdict(list)
    for entry in entries:
        judged = " ".join(filter(None, (entry["condition"], entry["variant"])))
        best = "<br>".join(f"{name}: {shown(found)}" for name, found in entry["best"].items())
        valid = "yes" if entry["valid"] else "**no**"
        row = (f"`{entry['protocol']}`", entry["env"], judged, valid, shown(entry["solver"]), best)
        profiles[row].append(entry["profile"])
    rows = [[*row, ", ".join(sorted(names, reverse=True))] for row, names in profiles.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in [HEADER, ["---"] * len(HEADER), *rows])


if __name__ == "__main__":
    before, after = re.split("(?s)<!-- record -->.*?<!-- end -->", PAGE.read_text())
    PAGE.write_text(f"{before}<!-- record -->\n{table(read(RECORD).values())}\n<!-- end -->{after}")
