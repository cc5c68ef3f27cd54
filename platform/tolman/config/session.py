"""Borrows Hydra's global state from the caller, and words Hydra's errors as `InputError`."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime, setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from tolman.core.env_vars import variables
from tolman.errors import InputError, missing_extra

_VERSION_BASE = "1.3"

_EXTRAS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}
"""The extra that installs each launcher."""


@contextmanager
def set_aside() -> Iterator[None]:
    """Leave Hydra uninitialised for a while. The caller may be under a `@hydra.main`."""
    theirs, version, job = GlobalHydra.instance(), VersionBase.instance(), JobRuntime.instance()
    running, base, name = theirs.hydra, version.getbase(), job.get("name")
    config = HydraConfig.instance().cfg
    theirs.clear()
    try:
        yield
    finally:
        theirs.hydra, version.version_base, HydraConfig.instance().cfg = running, base, config
        GlobalHydra.set_instance(theirs)
        job.set("name", name)


@contextmanager
def session(folder: Path, now: datetime | None = None) -> Iterator[None]:
    """Let `hydra.compose` read the folder. Every `${now:...}` is the one moment `now`."""
    with (
        set_aside(),
        _explained(folder),
        hydra.initialize_config_dir(str(folder), "tolman", _VERSION_BASE),
    ):
        OmegaConf.register_new_resolver("now", (now or datetime.now()).strftime, replace=True)
        try:
            yield
        finally:
            setup_globals()


def run_main(task: Callable[[DictConfig], None], folder: Path, name: str, words: list[str]) -> None:
    """Run `hydra.main` on these arguments, and undo what it does to the root logger."""
    root, arguments = logging.getLogger(), sys.argv
    level, handlers = root.level, list(root.handlers)
    with set_aside(), _explained(folder), variables({"HYDRA_FULL_ERROR": "1"}):
        sys.argv = [arguments[0], *words]
        try:
            hydra.main(str(folder), name, _VERSION_BASE)(task)()
        finally:
            sys.argv, root.handlers = arguments, handlers
            root.setLevel(level)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    """Turn the errors of Hydra and OmegaConf into one line that names the key or file."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key}: a value is needed") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_explain(error, folder)) from None


def _explain(error: Exception, folder: Path) -> str:
    """Hydra's message and its cause, without the search path and the other internals."""
    if isinstance(error, MissingConfigException):
        launcher = str(error.missing_cfg_file).removeprefix("hydra/launcher/")
        if extra := _EXTRAS.get(launcher):
            return missing_extra(extra, f"hydra/launcher={launcher}")
    lines = f"{error}\n{error.__cause__ or ''}".split("Config search path")[0].splitlines()
    kept = [line.strip() for line in lines if line.strip() and "object_type=" not in line]
    if "@experiment." in str(error):
        kept.append("Does the experiment's file start with '# @package _global_'?")
    return " ".join(kept).replace(f"{folder}/", "")
