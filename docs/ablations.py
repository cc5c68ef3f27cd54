"""Measures what our planners earn without their models' representations, for agents.md.

`python docs/ablations.py --cells 40 --trained-cells 10` runs or resumes the studies, on development
worlds and with default hyperparameters. Further arguments are overrides, such as `cluster=inline`.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import tolman
from tolman.config.overrides import as_overrides
from tolman.planning.request import make_plan
from tolman.report.numerals import number
from tolman.report.scoreboard import boards

PAGE = Path(__file__).with_name("agents.md")
SEEDS = 5
TESTS = {"t1_latent": "T1", "t2_detour": "T2", "t3_shortcut": "T3", "t4_transfer": "T4"}
WORLDS = {"aliased_grid": "Aliased", "landmark_grid": "Landmarks"}
LESIONS = ("grid_codes", "velocity", "empty_memory", "scrambled_memory")
ROWS = {
    "tem_t_intact": ("tem_t", None),
    "tem_t_untrained": ("tem_t", "updates_per_step=0"),
    "vector_hash_intact": ("vector_hash", None),
    **{f"vector_hash_{lesion}": ("vector_hash", f"lesion={lesion}") for lesion in LESIONS},
}
"""The model of each row, and the hyperparameter that ablates it."""

TRAINED = ["tem_t_intact"]
INCIDENTAL = ("cluster", "tracking", "output_dir")


def entered(name, test):
    """The overrides that define a row's agent: its model as in this test, but for the ablation."""
    model, ablation = ROWS[name]
    usual = make_plan([f"experiment={test}", f"agents=[{model}]"]).config.agents[model]
    values = {"_target_": usual.target, "settings": usual.settings}
    yield from as_overrides(values, f"+agents.{name}.")
    if ablation:
        yield f"+agents.{name}.settings.{ablation}"


def entries(names, cells, overrides):
    """Yield each agent's mean score in each test and world, in bold if it passes."""
    words = [f"envs=[{','.join(WORLDS)}]", "agents=[]", "split=dev", "test.settings.recovery=0"]
    words += [f"seeds={SEEDS}", f"worlds={cells // SEEDS}"]
    for test in TESTS:
        agents = [word for name in names for word in entered(name, test)]
        study = tolman.run([f"experiment={test}", *words, *agents, *overrides])
        if not study.succeeded:
            raise SystemExit(f"A cell or an audit check failed in {test}.")
        for board in boards(study):
            for line in board.lines if len(board.column) == 2 else ():  # The main condition.
                mean = number(line.mean)
                text = f"**{mean}**" if line.verdict == "pass" else mean
                yield line, board.column, text, board.pairing["protocol"]


def table(cells, trained_cells, overrides):
    sizes = {name: trained_cells if name in TRAINED else cells for name in ROWS}
    found, protocols = defaultdict(dict), set()
    for size in sorted(set(sizes.values()) - {0}):
        names = [name for name in ROWS if sizes[name] == size]
        for line, column, text, protocol in entries(names, size, overrides):
            found[line.agent] |= {column: text, "cells": str(line.n)}
            protocols.add(f"`{protocol}`")
    columns = [(test, world) for world in WORLDS for test in TESTS]
    header = ["Agent", "Ablation", "Cells", *(f"{WORLDS[w]} {TESTS[t]}" for t, w in columns)]
    lines = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    for name, (model, ablation) in ROWS.items():
        if sizes[name]:
            row = [f"`{model}`", f"`{ablation}`" if ablation else "intact", found[name]["cells"]]
            lines.append(f"| {' | '.join(row + [found[name][column] for column in columns])} |")
    command = f"python docs/ablations.py --cells {cells} --trained-cells {trained_cells}"
    command = " ".join([command, *(word for word in overrides if not word.startswith(INCIDENTAL))])
    return "\n".join([*lines, "", f"From `{command}`, under {', '.join(sorted(protocols))}."])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=40, help="for each test and world")
    parser.add_argument("--trained-cells", type=int, default=10, help="of intact tem_t; 0 omits it")
    parser.add_argument("overrides", nargs="*")
    given = parser.parse_args()
    if (
        given.cells < 1
        or given.trained_cells < 0
        or given.cells % SEEDS
        or given.trained_cells % SEEDS
    ):
        parser.error(f"the numbers of cells must be multiples of {SEEDS}, the number of seeds")
    block = table(given.cells, given.trained_cells, given.overrides)
    before, _, after = re.split("(?s)<!-- ablations -->(.*?)<!-- end -->", PAGE.read_text())
    PAGE.write_text(f"{before}<!-- ablations -->\n{block}\n<!-- end -->{after}")
