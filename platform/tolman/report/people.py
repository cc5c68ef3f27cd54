"""What a report says of people: who counts, how their task differs, and each one's scores."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tolman.analysis.cohorts import Cohort
from tolman.analysis.people import PEOPLE, Group, groups_of
from tolman.config.overrides import as_overrides
from tolman.core.manifest import PairingEntry
from tolman.planning.protocols import SHORT
from tolman.report.numerals import interval_of, number
from tolman.report.panels import Chart, Panel, Part
from tolman.report.scoreboard import rows_of, title_of
from tolman.report.style import Styles, styles
from tolman.storage.folder import Study, write_table
from tolman.storage.plays import folded
from tolman_experiments.figures import ORANGE, WIDTH, wrapped

SUMMARY_FILE, RESULTS_FILE = "people_summary.csv", "people_results.csv"

_PROTOCOL = (
    "An agent is copied for each probe, and built anew for each world. A person remembers "
    "everything, so they take only the probes that no earlier one gives away, and know from their "
    "second world on what the test will change. Their worlds need not be the agents', so no "
    "difference from an agent is paired."
)
_FREE_PLAY = (
    "These files are of format 1: free play. It has none of the test's recordings, practice, "
    "controls or specially built probes, and it shows each episode's outcome. No one's "
    "understanding was checked, and the files name no protocol or family."
)


def panels(part: Part) -> Iterator[Panel]:
    """If people played this part. Its first variant says what holds for all of them."""
    for group in _groups_in(part.study, part.pairing, part.variant):
        results = part.rows(group.results)
        variants = rows_of(part.study.summary, part.pairing).variant
        first = variants[variants.isin(group.results.variant)].iloc[0] == part.variant
        notes = [census(group.cohort), *_caveats(group)] if first else []
        notes += _of_this_variant(part, group)
        rows = [
            [
                *(row["condition"], row["measure"], str(row["n"]), number(row["mean"])),
                interval_of(row),
            ]
            for row in part.rows(part.study.summary).to_dict("records")
            if row["agent"] == PEOPLE and row["n"]
        ]
        values = {"notes": notes, "rows": rows, "open": bool(group.apart)}
        caption = "Each person's score: the mean over their worlds"
        scored = results.dropna(subset="score")
        charts = [Chart(f"{part.title} people", caption, _each(scored))] if len(scored) else []
        yield Panel("The people who played", "people.html.jinja", values, charts)


def probes_and_styles(
    study: Study, pairing: PairingEntry, variant: str, agents: Styles
) -> tuple[pd.DataFrame, Styles]:
    """For a test's own figure: those of its agents, and of any people."""
    probes, groups = rows_of(study.probes, pairing, variant), _groups_in(study, pairing, variant)
    if not groups:
        return probes, agents
    own = [rows_of(group.probes, pairing, variant) for group in groups if len(group.probes)]
    looks = {name: look for name, look in styles(study).items() if name in (*agents, PEOPLE)}
    every = pd.concat([probes, *own], ignore_index=True)
    return every.fillna(dict.fromkeys(every.select_dtypes(exclude="number"), "")), looks


def notices(study: Study) -> Iterator[str]:
    """What a reader must know before comparing people with the agents."""
    for group in groups_of(study):
        if not group.cohort.size:
            yield f"{title_of(group.pairing)}: no one has a result. {census(group.cohort)}"
        elif group.apart:
            yield f"{title_of(group.pairing)}: {_why_apart(group)}"
    if groups_of(study) and study.manifest["commitment"]:
        yield "The registration does not cover people, who played in other worlds than its own."


def census(cohort: Cohort) -> str:
    """Who and what counts, and what does not."""
    plays, unit = cohort.plays, "episode" if cohort.is_free_play else "world"
    worlds = [world for play in plays for world in play.worlds]
    dealt = [world for world in worlds if not world.practice]
    finished = sum(bool(world.scores) for world in dealt)
    sittings = Counter(folded(play.player) for play in plays)
    practice = "shown with a map or dealt before" if cohort.is_free_play else "of practice"
    left_out = {
        practice: len(worlds) - len(dealt),
        "not finished": len(dealt) - finished,
        "that the same person had met before": finished - len(cohort.counted),
    }
    said = [f"{_count(cohort.size, 'person')}, with {_count(len(cohort.counted), unit)} in all."]
    if terms := [f"{n} {why}" for why, n in left_out.items() if n]:
        said.append(f"{unit.capitalize()}s left out: {', '.join(terms)}.")
    if not cohort.is_free_play and (unfinished := sum(not play.finished for play in plays)):
        said.append(f"Unfinished sittings: {unfinished} of {len(plays)}; their whole worlds count.")
    if without := len(sittings) - cohort.size:
        said.append(f"Not counted: {_count(without, 'person')} who finished no {unit}.")
    if again := len({folded(play.player) for play in plays if play.sitting > 1}):
        said.append(f"{_count(again, 'person')} had sat this test before; each counts once.")
    firsts = Counter(folded(play.player) for play in plays if play.sitting == 1)
    if shared := sum(n > 1 for n in firsts.values()):
        said.append(
            f"Files with the same name are taken as one person's, which joins some for "
            f"{_count(shared, 'name')}. If they are different people's, change `player` in them."
        )
    return " ".join(said)


def write_tables(study: Study, folder: Path) -> list[str]:
    """Write the people's CSV files and return their names. Without people, remove any old ones."""
    results = [group.results for group in groups_of(study) if len(group.results)]
    if not results:
        for name in (SUMMARY_FILE, RESULTS_FILE):
            (folder / name).unlink(missing_ok=True)
        return []
    write_table(folder / SUMMARY_FILE, study.summary)
    write_table(folder / RESULTS_FILE, pd.concat(results, ignore_index=True))
    return [SUMMARY_FILE, RESULTS_FILE]


def _groups_in(study: Study, pairing: PairingEntry, variant: str) -> list[Group]:
    return [group for group in groups_of(study) if len(rows_of(group.results, pairing, variant))]


def _why_apart(group: Group) -> str:
    cohort = group.cohort
    remedy = "To give agents their task, run"
    if cohort.is_free_play:
        remedy = f"Let people take 'tolman play {cohort.task.game} profile={SHORT}', and run"
    return (
        f"These people cannot be compared with the agents, since {group.apart}. "
        f"{remedy}: {cohort.command}"
    )


def _caveats(group: Group) -> Iterator[str]:
    if group.apart:
        yield _why_apart(group)
    if group.cohort.is_free_play:
        task = group.cohort.task
        settings = "".join(f", {word}" for word in as_overrides(task.settings))
        yield f"{_FREE_PLAY} They were played with split={task.split}{settings}."
        return
    yield _PROTOCOL
    if len(group.cohort.task.conditions) > 1:
        yield "A person takes one condition in each world, so their gains are paired by person."
    if absent := [c for c in group.pairing["conditions"] if c not in set(group.results.condition)]:
        yield f"People have no results in these conditions: {', '.join(absent)}."


def _of_this_variant(part: Part, group: Group) -> Iterator[str]:
    """The measures that people lack, and how many scored probes they had if agents had more."""
    summary = part.rows(part.study.summary).query("condition == 'main' and n > 0")
    own = set(summary.measure[summary.agent == PEOPLE])
    if lacking := [m for m in dict.fromkeys(["score", *summary.measure]) if m not in own]:
        yield f"Their files do not give: {', '.join(lacking)}."
    people, agents = (_scored_probes(part, table) for table in (group.probes, part.study.probes))
    if people and agents and people != agents:
        yield f"Scored probes in a world: {people:.3g} for a person, and {agents:.3g} for an agent."


def _scored_probes(part: Part, probes: pd.DataFrame) -> float:
    """Their mean number in a world of `main`."""
    if "score" not in probes:
        return 0
    rows = part.rows(probes).query("condition == 'main'").dropna(subset="score")
    cell = [name for name in ("agent", "person", "seed", "world") if name in rows]
    return float(rows.groupby(cell).size().mean()) if len(rows) else 0


def _count(n: int, noun: str) -> str:
    return f"{n} {noun if n == 1 else PEOPLE if noun == 'person' else noun + 's'}"


def _each(results: pd.DataFrame) -> Figure:
    """A dot for each person and condition. Each keeps their height, so equal scores stay apart."""
    table = results.pivot(index="person", columns="condition", values="score")
    table = table[sorted(table, key=lambda condition: condition != "main")]
    rows = np.arange(len(table.columns))
    figure = Figure(figsize=(WIDTH, 0.6 + 0.55 * len(rows)))
    axes = figure.subplots()
    shifts = np.linspace(-0.35, 0.35, len(table) + 2)[1:-1]
    for shift, own in zip(shifts, table.to_numpy(), strict=True):
        axes.plot(own, rows + shift, color=ORANGE, linewidth=0.5, alpha=0.3)
        axes.plot(own, rows + shift, "o", color=ORANGE, markersize=3, alpha=0.7)
    axes.update_datalim([(0, 0), (1, 0)])
    axes.set(xlabel="score", ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(rows, [wrapped(str(condition)) for condition in table])
    return figure
