"""Exports from a study's cells: the exploration episodes, and layouts on which to draw paths."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from tolman.analysis.tables import labels, records
from tolman.core.cell import Finished, Job
from tolman.core.constructors import arms_of
from tolman.storage.files import atomically
from tolman_agents.base import Episode
from tolman_experiments.phases import Arm, Probe, Replay

EXPLORATION = "exploration.jsonl.gz"

_LABELS = ("experiment", "env", "variant", "seed", "world")
_world_of = attrgetter("experiment", "env", "variant", "cell.seeds.seed", "cell.seeds.world")


def export_exploration(finished: Finished, folder: Path) -> None:
    """Write a line of JSON per episode of each test cell, unless the file exists already."""
    cells = {_world_of(job): (job, list(record.arms)) for job, record in records(finished, "test")}
    planned = {_world_of(job) for job, _ in finished if job.stage == "test"}
    if (folder / EXPLORATION).exists() or planned != cells.keys():
        return
    with (
        atomically(folder / EXPLORATION) as packed,
        gzip.GzipFile("", "wb", compresslevel=4, fileobj=packed, mtime=0) as file,
    ):
        for job, ran in cells.values():
            for line in _episodes(job, ran):
                text = json.dumps(line, separators=(",", ":"), default=lambda array: array.tolist())
                file.write(f"{text}\n".encode())


def scenes(finished: Finished) -> list[dict[str, Any]]:
    """Two late probes of the first cell of each test and variant, blocked differently if any is."""
    first: dict[tuple[Any, ...], Job] = {}
    for job, _ in records(finished, "test"):
        first.setdefault(_world_of(job)[:3], job)
    chosen = []
    for job in first.values():
        by_variant = defaultdict(list)
        for scene in _scenes(job):
            by_variant[scene["variant"]].append(scene)
        for *others, last in by_variant.values():
            unlike = [s for s in others if s["blocks"] and s["blocks"] != last["blocks"]]
            chosen += [*(unlike or others)[-1:], last]
    return chosen


def _episodes(job: Job, ran: list[str]) -> Iterator[dict[str, Any]]:
    arms = arms_of(job.cell)
    for name in ran:
        replays = [phase for phase in arms[name].phases if isinstance(phase, Replay)]
        for number, recording in enumerate(r for replay in replays for r in replay.recordings):
            episode = _fields(recording.episode)
            yield labels(job, *_LABELS) | {"arm": name, "episode": number} | episode


def _fields(episode: Episode) -> dict[str, Any]:
    """Images are left out: as text, those of one cell would fill gigabytes."""

    def is_video(array: Any) -> bool:
        return bool(np.ndim(array) == 4 and array.dtype == np.uint8)

    seen = episode.observations
    if isinstance(seen, dict):
        seen = {key: None if is_video(part) else part for key, part in seen.items()}
    return vars(episode) | {"observations": None if is_video(seen) else seen}


def _scenes(job: Job) -> Iterator[dict[str, Any]]:
    phases = arms_of(job.cell).get("main", Arm([])).phases
    wanted = job.cell.conditions
    probes = [p for p in phases if isinstance(p, Probe) and (p.condition or "main") in wanted]
    for number, probe in enumerate(probes):
        if sketch := probe.task.sketch():
            variant = probe.variant or job.variant
            yield labels(job, *_LABELS) | {"variant": variant, "probe": number, **sketch}
