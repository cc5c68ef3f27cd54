"""`tolman run` as a Hydra application: what it asks of `hydra.main`.

Hydra displays, completes, sweeps and launches. It reads a copy of the files without passwords, and
overrides in its own spelling. What a job then runs is composed by `compose`, from the user's own.
"""

import io
import itertools
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override, ValueType
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from tolman.config.compose import check_primary, join_files
from tolman.config.files import BUILT_IN, GROUPS, PRIMARY, options, without_passwords, write_files
from tolman.config.overrides import LIST_GROUPS, as_value, chosen_files, defined_entries, parse
from tolman.config.session import run_main, session, set_aside
from tolman.core.env_vars import variables
from tolman.errors import InputError, masked

MAX_STUDIES = 1000
"""The limit for one sweep, whose studies are all planned before the first starts."""

_T = TypeVar("_T")

_REFUSED = {
    "job.chdir": "a study's paths are relative to the working directory",
    "output_subdir": "each study's manifest.json holds the config that was in force",
    "searchpath": "name your folder with --config-dir",
}
"""Hydra's settings that must stay off, and why."""


@dataclass(frozen=True)
class Job:
    """One study of a sweep: its `overrides`, and its value of each `swept` key.

    `point` has those values as the sweeper writes them.
    """

    overrides: tuple[str, ...]
    swept: dict[str, Any]
    point: tuple[str, ...]


@dataclass(frozen=True)
class Launcher:
    """`kind` is such as `joblib`. `at_once` counts the jobs that would share this machine."""

    kind: str
    at_once: int


class App:
    """One command line, with the config `folder`, the primary config's `name` and the time."""

    def __init__(self, overrides: Sequence[str], folder: Path, name: str, now: datetime) -> None:
        self.folder, self.name, self.now = folder, name, now
        parsed = parse(overrides)
        for override in parsed:
            if override.is_hydra_override() and override.is_sweep_override():
                raise InputError(f"{override.input_line}: Hydra's own settings cannot be swept")
        self.own = [str(o.input_line) for o in parsed if o.is_hydra_override()]
        """The overrides of Hydra's own settings."""
        self._task = [o for o in parsed if not o.is_hydra_override()]
        self.overrides = [
            w for w, o in zip(overrides, parsed, strict=True) if not o.is_hydra_override()
        ]
        """The others."""

    @cached_property
    def settings(self) -> DictConfig:
        """Hydra's own settings. Raises `InputError` for one that cannot be honoured."""
        fixed = [override for override in self._task if not override.is_sweep_override()]
        with _copy(self.folder, self._task) as folder, session(folder, self.now):
            words = self._words(fixed)
            config = hydra.compose(self.name, words, return_hydra_config=True)
            check_primary(config, self.name)
            for key, why in _REFUSED.items():
                if OmegaConf.select(config.hydra, key):
                    raise InputError(f"hydra.{key} cannot be set: {why}")
            if not config.hydra.sweeper._target_.endswith(".BasicSweeper"):
                raise InputError(
                    "hydra/sweeper: a sweep is checked whole before it starts, which needs the "
                    "basic one. To tune an agent, give it a `search`"
                )
            HydraConfig.instance().set_config(config)
            OmegaConf.set_readonly(config.hydra, False)
            config.hydra.sweep.dir = config.hydra.sweep.dir  # Resolves it, at `now`.
            settings: DictConfig = config.hydra
            return settings

    @property
    def sweeps(self) -> bool:
        """Whether the files or the overrides ask for a sweep, as `-m` does."""
        return bool(self.settings.mode == RunMode.MULTIRUN)

    @property
    def names_a_study(self) -> bool:
        """Whether an experiment or a registration is chosen."""
        keys = {override.key_or_group for override in self._task}
        return bool(keys & {"experiment", "prereg"} or self.settings.runtime.choices.experiment)

    def launcher(self, jobs: int, cpus: int) -> Launcher:
        kind = self.settings.launcher._target_.rpartition(".")[2].removesuffix("Launcher").lower()
        batch = self.settings.sweeper.max_batch_size or -1
        jobs = min(jobs, batch) if batch > 0 else jobs
        if kind == "joblib":
            asked = self.settings.launcher.n_jobs
            return Launcher(kind, max(1, min(jobs, asked if asked > 0 else cpus + 1 + asked)))
        if kind == "local":  # Submitit would start all jobs at once.
            return Launcher(kind, jobs if batch > 0 else min(jobs, cpus))
        return Launcher(kind, 1)

    def show(self, flags: Sequence[str], values: Mapping[str, Any] | None) -> str:
        """What Hydra prints for such flags as `--cfg` and `--info`, given the `values` in force."""
        with _copy(self.folder, self._task) as folder, redirect_stdout(io.StringIO()) as printed:
            words = self._in_force(values, folder) if values else self._words(self._task)
            try:
                with redirect_stderr(io.StringIO()) as complaint:
                    run_main(lambda _: None, folder, self.name, [*words, *flags])
            except SystemExit as ended:
                if ended.code:
                    raise InputError(complaint.getvalue().strip()) from None
        return printed.getvalue()

    def complete(self, shell: str, word: str) -> None:
        """Let Hydra print the completions of `word`, which follows the overrides."""
        with _copy(self.folder, self._task) as folder:
            fixed = [override for override in self._task if not override.is_sweep_override()]
            typed = [text for text in self._words(fixed) if len(text.split()) == 1]
            with variables({"COMP_LINE": " ".join(["tolman", *typed, word])}):
                run_main(lambda _: None, folder, self.name, ["-sc", f"query={shell}"])

    def jobs(self) -> list[Job]:
        """The jobs that Hydra's sweeper makes of the overrides, and of `hydra.sweeper.params`."""
        self._check_sweeps()
        keys, points = list(self._axes), []
        with _copy(self.folder, self._swept) as folder:
            for path in folder.rglob("*.yaml"):  # The sweeper needs only their names.
                path.write_text("")
            shutil.copy(BUILT_IN / f"{PRIMARY}.yaml", folder)
            words = [f"{key}={override.get_value_string()}" for key, override in self._axes.items()]
            words += self._sweeping(folder)
            run_main(lambda _: points.append(_point(keys)), folder, PRIMARY, ["-m", *words])
        return [self.job_at(point) for point in dict.fromkeys(points)]

    def job_at(self, point: tuple[str, ...]) -> Job:
        """The job with these values of the swept keys."""
        given, overrides, swept = dict(zip(self._axes, point, strict=True)), [], {}
        for place, override in enumerate(self._swept):
            key = _hydra_key(override, place)
            if not override.is_sweep_override():
                overrides.append(str(override.input_line))
            elif self._axes.get(key) is override:
                overrides.append(f"{override.get_key_element()}={given[key]}")
                name = override.get_key_element() if "@" in key else override.key_or_group
                swept[name] = parse(overrides[-1:])[0].value()
        return Job(tuple(overrides), swept, point)

    def run(self, task: Callable[[], _T]) -> _T:
        """Call `task` as Hydra's one job, and return or raise what it does."""
        outcome: Future[_T] = Future()

        def job(_: DictConfig) -> None:
            try:
                with set_aside():
                    outcome.set_result(task())
            except Exception as error:  # Hydra would report it with every override.
                outcome.set_exception(error)

        with _copy(self.folder, self._task) as folder:
            run_main(job, folder, self.name, [*self._words(self._task), *self._logging])
        return outcome.result(timeout=0)

    def launch(
        self,
        task: Callable[[int], object],
        jobs: Sequence[Job],
        launcher: Launcher,
        sweep_dir: Path,
        scratch: Path,
    ) -> None:
        """Have Hydra's launcher call `task` with the number of each job.

        The task may be pickled into `sweep_dir`. Other machines must be able to read `scratch`.
        """
        _fill(scratch, self.folder, self._swept)
        words = [*self._words(self._swept), *self._sweeping(sweep_dir), *self._logging]
        if launcher.kind == "local":
            words.append(f"hydra.sweeper.max_batch_size={launcher.at_once}")
        keys, points = list(self._axes), [job.point for job in jobs]

        def job(_: DictConfig) -> None:
            with set_aside():
                task(points.index(_point(keys)))

        try:
            run_main(job, scratch, self.name, ["-m", *words])
        finally:  # It has the files' values before any block, which are not those in force.
            (sweep_dir / "multirun.yaml").unlink(missing_ok=True)

    @cached_property
    def _swept(self) -> list[Override]:
        """The overrides of a sweep, after those of `hydra.sweeper.params`."""
        params: Any = self.settings.sweeper.params
        plain: Any = OmegaConf.to_container(params) if params else {}
        return parse([f"{key}={value}" for key, value in plain.items()]) + self._task

    @cached_property
    def _axes(self) -> dict[str, Override]:
        """The overrides that sweep, by their key in Hydra's spelling. A later override wins."""
        last = {_hydra_key(override, place): override for place, override in enumerate(self._swept)}
        return {key: override for key, override in last.items() if override.is_sweep_override()}

    @property
    def _logging(self) -> list[str]:
        silent = self.settings.runtime.choices["hydra/job_logging"] == "none"
        return ["hydra/job_logging=stdout"] if self.settings.verbose and silent else []

    def _sweeping(self, folder: Path) -> list[str]:
        return ["hydra.sweeper.params=null", f"hydra.sweep.dir={as_value(str(folder))}"]

    def _check_sweeps(self) -> None:
        defined, sizes = defined_entries(self._swept), []
        for override in self._axes.values():
            key, line = override.key_or_group, str(override.input_line)
            if not override.is_discrete_sweep():
                raise InputError(f"{line}: a sweep must list its values, as in a,b,c or range(1,9)")
            if key.startswith("tracking") and masked(line) != line:
                raise InputError(
                    f"{key}: a swept value is written down, so it can hold no password"
                )
            if override.value_type == ValueType.GLOB_CHOICE_SWEEP:
                pattern: Any = override.value()
                values = pattern.filter(options(self.folder, key)) if key in GROUPS else []
            else:
                values = list(itertools.islice(override.sweep_string_iterator(), MAX_STUDIES + 1))
            if not values:
                raise InputError(f"{line}: this gives no value. glob() is for {', '.join(GROUPS)}")
            for choice in parse([f"{key}={value}" for value in values]) if key in GROUPS else ():
                chosen_files(key, choice.value(), self.folder, defined)
            sizes.append(len(values))
        if (count := math.prod(sizes)) > MAX_STUDIES:
            raise InputError(
                f"-m: that is {count:,} studies or more, and the limit is {MAX_STUDIES:,}"
            )

    def _words(self, overrides: Sequence[Override]) -> list[str]:
        """The overrides in Hydra's spelling, less those that it has no use for or must not see."""
        keys, defined = {o.key_or_group for o in overrides}, defined_entries(self._task)
        words = []
        for place, override in enumerate(overrides):
            key, fixed = override.key_or_group, not override.is_sweep_override()
            if override.is_delete() or (key == "experiment" and fixed and "prereg" in keys):
                continue
            value = override.get_value_string()
            if fixed and key in GROUPS:
                chosen_files(key, override.value(), self.folder, defined)
            elif fixed and masked(value) != value:
                value = "***"
            words.append(f"{_hydra_key(override, place)}={value}")
        return words + self.own

    def _in_force(self, values: Mapping[str, Any], folder: Path) -> list[str]:
        """Overrides that give these values: the chosen files, then one more, then deletions."""
        (folder / "in_force").mkdir()
        text = without_passwords("# @package _global_\n" + OmegaConf.to_yaml(dict(values)))
        (folder / "in_force/values.yaml").write_text(text, "utf-8")
        words: list[str] = []
        with session(folder):
            if any(override.key_or_group == "prereg" for override in self._task):
                config = hydra.compose(self.name)
            else:
                config, words = join_files(self._task, self.folder, self.name)
                del config["hydra"]
        deleted = [f"~{key}" for key in _absent(OmegaConf.to_container(config), values)]
        return [*words, "+in_force=values", *deleted, *self.own]


def install_completion(words: Sequence[str], folder: Path, name: str) -> None:
    """Let Hydra print the script for `install=SHELL` or `uninstall=SHELL`."""
    run_main(lambda _: None, folder, name, ["-sc", *words])


def _hydra_key(override: Override, place: int) -> str:
    """Hydra needs a plus to set a new key, and cannot add to a list that is chosen already."""
    key = override.key_or_group
    if key in LIST_GROUPS and override.is_add():
        return f"+{key}@added_{key}_{place}"
    return f"~{key}" if override.is_delete() else key if key in GROUPS else f"++{key}"


def _point(keys: Sequence[str]) -> tuple[str, ...]:
    """The values of these keys in the job that is running."""
    lines: Any = OmegaConf.to_container(HydraConfig.get().overrides.task)
    given = {key: value for key, _, value in (line.partition("=") for line in lines)}
    return tuple(given[key] for key in keys)


def _absent(composed: Any, values: Any, prefix: str = "") -> Iterator[str]:
    """The keys that `composed` has, and `values` lacks."""
    if isinstance(composed, Mapping) and isinstance(values, Mapping):
        for key, value in composed.items():
            if key in values:
                yield from _absent(value, values[key], f"{prefix}{key}.")
            elif value is not None:
                yield f"{prefix}{key}"


@contextmanager
def _copy(source: Path, overrides: Sequence[Override]) -> Iterator[Path]:
    with TemporaryDirectory(prefix="tolman-conf-") as name:
        _fill(Path(name), source, overrides)
        yield Path(name)


def _fill(folder: Path, source: Path, overrides: Sequence[Override]) -> None:
    """Copy the files without passwords, and add an empty one for each entry that needs none."""
    entries = [key.split(".") for key in defined_entries(overrides)]
    texts = {Path(e[0], f"{e[1]}.yaml"): "" for e in entries if len(e) == 2 and e[0] in LIST_GROUPS}
    texts |= {
        p.relative_to(source): without_passwords(p.read_text("utf-8"))
        for p in source.rglob("*.yaml")
    }
    write_files(folder, texts)
