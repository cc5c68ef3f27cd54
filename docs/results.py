"""Runs or resumes the reference studies, publishes their cells, and rewrites results.md's tables.

    python docs/results.py [STUDY ...] [KEY=VALUE ...]

By default it takes every study. A cell that is published already is not run again, so after a
change to one agent only that agent runs. The keys are those that change no result, such as
`output_dir`, `cluster` and `rerun`. With `baselines=run`, no published cell is used.
"""

import re
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl

import tolman
from tolman.analysis.tables import trainings
from tolman.errors import InputError
from tolman.planning.registration import FREE_KEYS
from tolman.planning.request import make_plan
from tolman.report import style
from tolman.report.numerals import interval, number, percent
from tolman.report.scoreboard import agent_order, boards, rows_of
from tolman.report.sections import sections
from tolman.report.thresholds import threshold_boards
from tolman.report.verdicts import verdict_grid
from tolman.study.packing import pack


class Reference(NamedTuple):
    """A study. Only `filmed_seeds` can be replayed step by step, since steps take most room.

    `plates` names the report's charts that the page shows, by their files.
    """

    overrides: str
    filmed_seeds: int
    plates: tuple[tuple[str, str], ...] = ()


PAGE = Path(__file__).with_suffix(".md")
IMAGES = PAGE.with_name("images")
MAZES = "experiment=battery includes.t5_transitive.envs=[]"
SMALL_MAZES = f"{MAZES} includes.t3_shortcut.envs=[] profile=short search.candidates=1"
LADDER = "experiment=t2_detour search.cells=5"
STUDIES = {
    "battery": Reference("experiment=battery", 5),
    "landmarks": Reference(
        f"{MAZES} envs=[landmark_grid] agents="
        "[q_learning,dqn,recurrent,transformer,dyna_q,sr,cml,spiking,cscg,vector_hash,tem_t]",
        5,
    ),
    "own_exploration": Reference(f"{MAZES} exploration=own agents=[ppo]", 1),
    "pretraining": Reference(
        f"{SMALL_MAZES} agents=[recurrent,transformer,episodic] "
        "+agents.recurrent.pretrain.steps=40000 +agents.transformer.pretrain.steps=40000",
        1,
    ),
    "no_pretraining": Reference(f"{SMALL_MAZES} agents=[recurrent,transformer]", 1),
    "revaluation": Reference("experiment=revaluation", 5),
    "noise": Reference(f"{LADDER} difficulty=noise agents=[cscg,vector_hash]", 1),
    "slip": Reference(
        "experiment=t2_detour search.cells=3 difficulty=slip difficulty.levels=[0,0.1,0.2] "
        "agents=[cscg]",
        1,
    ),
    "aliasing": Reference(f"{LADDER} difficulty=aliasing agents=[dyna_q,sr,cscg,vector_hash]", 1),
    "exploration": Reference(f"{LADDER} difficulty=exploration agents=[cscg,vector_hash]", 1),
    "scaling": Reference(
        "experiment=scaling envs.growing_maze.variants.side=[5,7,11,15,21,31,41] worlds=1",
        0,
        (("scaling", "scaling on growing_maze sizes"),),
    ),
    "halma": Reference("experiment=halma", 1, (("halma", "halma (new) Trials"),)),
    "halma_pixels": Reference("experiment=halma envs=[halma_visual] seeds=5", 0),
    "conan": Reference("experiment=conan", 0, (("conan", "conan (goal) Explorers"),)),
}
TESTS = {
    "t1_latent": "T1 latent",
    "t2_detour": "T2 detour",
    "t3_shortcut": "T3 shortcut",
    "t4_transfer": "T4 transfer",
    "t5_transitive": "T5 transitive",
}
MARKS = {"pass": "**{}**", "inconclusive": "*{}*"}


def markdown(header, rows):
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def by_agent(study, columns, text):
    """A row for each agent, with the text of its line on each of these boards."""
    cells = [{line.agent: text(board, line) for line in board.lines} for board in columns.values()]
    agents = [agent for agent in agent_order(study) if any(own.get(agent) for own in cells)]
    rows = [[f"`{agent}`", *(own.get(agent, "not run") for own in cells)] for agent in agents]
    return markdown(["Agent", *columns], rows)


def score(board, line):
    mean = MARKS.get(line.verdict, "{}").format(number(line.mean))
    return f"{mean} {interval(line.n, line.low, line.high).lstrip('~')}" if line.n > 1 else mean


def with_mastery(board, line):
    return f"{score(board, line)} · {number(line.mastery)}"


def by_variant(study):
    return by_agent(study, {board.variant or "Score": board for board in main_boards(study)}, score)


def by_test(study, text):
    """An agent to which no test applies gets no row."""

    def judged(board, line):
        return "" if line.verdict == "not_applicable" else text(board, line)

    return by_agent(study, {TESTS[board.column[0]]: board for board in main_boards(study)}, judged)


def main_boards(study):
    return [board for board in boards(study) if board.condition == "main"]


def measure(study, name):
    rows = study.summary[(study.summary.measure == name) & (study.summary.condition == "main")]
    means = rows.pivot(index="agent", columns="variant", values="mean")
    means = means.reindex(index=agent_order(study), columns=rows.variant.unique())
    return markdown(["Agent", *means], [[f"`{a}`", *map(number, m)] for a, m in means.iterrows()])


def provenance(study, overrides):
    command = shlex.join(["tolman", "run", *overrides])
    tested, search = trainings(study.results), study.search
    before = sum(entry["total_cpu_seconds"] for entry in study.manifest["pretraining"])
    minutes = (before + tested.cpu_seconds.sum() + search.cpu_seconds.sum()) / 60
    cost = f"In {len(search):,} cells of search and {tested.cell.nunique():,} of test"
    return f"```sh\n{command}\n```\n\n{cost}, the agents used {minutes:.0f} CPU-minutes."


def commonest_failure(study, board, line):
    """From failures.csv: an agent's commonest failure in a test, and a second if frequent.

    They are those of the mastery probes under `not_learned`, and otherwise of the scored ones.
    """
    if line.bound:
        return ""
    if line.verdict == "pass":
        return "**pass**"
    measure = "mastery" if line.verdict == "not_learned" else "score"
    rows = rows_of(study.failed_probes, board.pairing, board.variant)
    rows = rows[(rows.agent == line.agent) & (rows.condition == "main")]
    rows = rows[rows.measure == measure]
    if rows.empty:
        raise SystemExit(f"{line.agent} has no named failures in {board.title}. Rerun it.")
    if (failed := rows[rows.failure != ""]).empty:
        return "none failed"
    first, *others = failed.nlargest(2, "count").itertuples()
    named = [first, *(other for other in others if other.share >= 0.2)]
    text = "; ".join(f"{one.failure} ({percent(one.share)})" for one in named)
    if measure == "score":
        return text
    wall = rows.bumps.sum() / rows.steps.sum()
    return f"*Mastery:* {text}" + (f"; {percent(wall)} of steps hit a wall" if wall else "")


def blocks(name, study):
    """The text for each of the study's markers in the page."""
    experiment = study.manifest["config"]["experiment"]
    yield name, by_test(study, with_mastery) if experiment == "battery" else by_variant(study)
    for board in threshold_boards(study) if experiment != "scaling" else ():
        yield f"{name} thresholds", markdown(board.header, board.rows)
    if name in ("battery", "landmarks"):
        yield f"{name} failures", by_test(study, partial(commonest_failure, study))
    if experiment == "halma":
        yield f"{name} goals", measure(study, "goals")


def with_block(page, marker, block):
    """A block that the page has no place for yet goes at its end."""
    marked = f"<!-- {marker} -->\n{block}\n<!-- end -->"
    page, found = re.subn(f"(?s)<!-- {marker} -->.*?<!-- end -->", lambda _: marked, page)
    return page if found else f"{page}\n{marked}\n"


def draw(name, study):
    with mpl.rc_context(style.SETTINGS):
        if name == "battery":
            grid = verdict_grid(list(boards(study)), agent_order(study))
            grid.savefig(IMAGES / "verdicts.png", dpi=160)
        for file, plate in STUDIES[name].plates:
            drawn = {one.name: one.figure for part in sections(study) for one in part.charts}
            drawn[plate].savefig(IMAGES / f"results-{file}.png", dpi=110)


def publish(name, free):
    overrides = STUDIES[name].overrides.split()
    words = [*overrides, "baselines=published", *free]
    if not (study := tolman.run(words)):  # A dry run.
        return
    if not study.succeeded:
        raise SystemExit(f"A cell or an audit check failed in {name}, so it is not published.")
    folder = pack(name, overrides, make_plan(words), filmed_seeds=STUDIES[name].filmed_seeds)
    own, every = (sum(f.stat().st_size for f in d.rglob("*.xz")) for d in (folder, folder.parent))
    print(f"Published {name}: {own / 1e6:.2f} MB, of {every / 1e6:.2f} MB in all.")
    page = PAGE.read_text()
    for marker, block in [(f"{name} run", provenance(study, overrides)), *blocks(name, study)]:
        page = with_block(page, marker, block)
    PAGE.write_text(page)
    draw(name, study)


def main(words):
    names, free = [w for w in words if "=" not in w], [w for w in words if "=" in w]
    if unknown := set(names) - set(STUDIES):
        raise SystemExit(f"The studies are {', '.join(STUDIES)}, and not {', '.join(unknown)}.")
    if fixed := [word for word in free if re.split("[.=]", word)[0] not in FREE_KEYS]:
        raise SystemExit(f"{fixed[0]}: only {', '.join(FREE_KEYS)} can be set. Edit STUDIES.")
    try:
        for name in names or STUDIES:
            publish(name, free)
    except InputError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main(sys.argv[1:])
