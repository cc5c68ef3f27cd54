"""The replay's data: a study's rows of probes and of cells, joined to its films."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import pandas as pd

from tolman.analysis.failures import outcomes
from tolman.analysis.tables import CELL
from tolman.core.manifest import pretraining_texts
from tolman.report.numerals import number
from tolman.storage.films import WORLD, read_films
from tolman.storage.folder import Study

Json = dict[str, Any]
Key = tuple[Any, ...]

_STALE = {"film": 0, "missing": "The films are of other cells. Repeat the study's command."}
_UNFILMED = (
    "This study kept only paths, as earlier releases did. Missing: the lead-in, the best path, "
    "what the agent saw{}. Repeat the study's command to get them."
)


def worlds_of(study: Study) -> Iterator[tuple[Key, Json]]:
    """Yield each world's key, and its rows of `probes.csv`, each with its take."""
    rows: dict[Key, list[Json]] = defaultdict(list)
    for row in _rows(study.probes):
        rows[tuple(row.pop(name) for name in WORLD)].append(row)
    for key, films in groupby(read_films(study.path), itemgetter(*WORLD)):
        if key in rows:
            yield key, _world(rows.pop(key), list(films))
    measures = sorted(
        study.results.columns.intersection(study.probes.columns).difference([*CELL, "steps"])
    )
    for key, own in rows.items():
        scenes = [s for s in study.manifest["scenes"] if itemgetter(*WORLD)(s) == key]
        yield key, _world(own, [_from_paths(own, scenes) | {"measures": measures}])


def cells_of(study: Study, files: Mapping[Key, str]) -> Iterator[Json]:
    """Yield each row of `results.csv`, with its world's file and the failures of its probes."""
    failures: dict[Key, set[tuple[str, str]]] = defaultdict(set)
    for probe in _rows(study.probes.filter([*CELL, "score", "mastery", "failure"])):
        failures[tuple(probe.get(name, "") for name in CELL)].update(_failed(probe).items())
    marks = pretraining_texts(study.manifest)
    for row in study.results.reindex(columns=[*CELL, "score", "mastery"]).to_dict("records"):
        yield {column: row[column] for column in CELL} | {
            "rank": [row[m] if math.isfinite(row[m]) else 0 for m in ("score", "mastery")],
            "score": number(row["score"]),
            "mastery": number(row["mastery"]),
            "marks": marks.get((row["experiment"], row["env"], row["agent"]), ""),
            "failures": sorted(failures[itemgetter(*CELL)(row)]),
            "file": files[itemgetter(*WORLD)(row)],
        }


def _rows(probes: pd.DataFrame) -> Iterator[Json]:
    """Without their empty fields."""
    columns = list(probes.columns)
    for values in probes.itertuples(index=False, name=None):
        yield {name: v for name, v in zip(columns, values, strict=True) if _is_given(v)}


def _failed(row: Json) -> dict[str, str]:
    """The probe's name under each measure in which `failures.csv` counts it as failed."""
    failure = row.get("failure")  # A test's own column of that name may hold numbers.
    found = outcomes(row, failure if isinstance(failure, str) else "")
    return {measure: name for measure, name in found.items() if name}


def _is_given(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value != ""


def _names(row: Json) -> Key:
    """Those by which a film lists its takes."""
    return row.get("variant", ""), row["agent"], row["condition"], row["probe"], row["steps"]


def _world(rows: list[Json], films: list[Json]) -> Json:
    """There is a film for each variant of a family. A take's frames make its path needless."""
    takes = defaultdict(list)
    for n, film in enumerate(films):
        for *names, take in film.pop("takes"):
            takes[*names].append(take | {"film": n})
    probes = []
    for row in rows:
        take, path = (takes[_names(row)] or [_STALE]).pop(0), row.pop("path")
        unfilmed = {} if "frames" in take else {"path": json.loads(path)}
        probes.append({"row": row, "failed": _failed(row), **take, **unfilmed})
    return {"probes": probes, "films": films}


def _from_paths(rows: list[Json], scenes: list[Json]) -> Json:
    """A film without frames. The manifest has the maps of two probes of each test's first cell.

    If those agree on the places, they serve for that world's other paths too, without their walls.
    """
    maps, takes = list(scenes), []
    bare: dict[str, int] = {}
    for variant in {scene["variant"] for scene in scenes}:
        first, *others = (scene["positions"] for scene in scenes if scene["variant"] == variant)
        if others == [first]:
            bare[variant] = len(maps)
            maps.append({"positions": first})
    own = {(scene["variant"], "main", scene["probe"]): n for n, scene in enumerate(scenes)}
    for row in rows:
        variant, _, condition, probe, _ = names = _names(row)
        script, lacking = own.get((variant, condition, probe)), ""
        if (
            script is None
            and variant in bare
            and _fits(row["path"], maps[bare[variant]]["positions"])
        ):
            script, lacking = bare[variant], ", and this probe's walls, blocks and goal"
        elif script is None:
            lacking = ", and this probe's map"
        takes.append([*names, {"script": script, "missing": _UNFILMED.format(lacking)}])
    return {"maps": maps, "scripts": [{"map": n} for n in range(len(maps))], "takes": takes}


def _fits(path: str, positions: list[list[int]]) -> bool:
    """Whether each of its steps stays, or goes to a tile beside."""
    places = json.loads(path)
    return max(places, default=0) < len(positions) and all(
        math.dist(positions[a], positions[b]) <= 1 for a, b in pairwise(places)
    )
