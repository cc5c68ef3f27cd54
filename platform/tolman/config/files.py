"""The YAML files that Hydra composes: the built-in ones, overlaid with the user's."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from tolman.errors import InputError
from tolman.storage.files import read_text

_PACKAGE = Path(__file__).resolve().parents[1]
_CHECKOUT = _PACKAGE.parents[1] / "conf"
BUILT_IN = _CHECKOUT if _PACKAGE.parent.name == "platform" else _PACKAGE / "conf"
"""A checkout reads its own conf/, and not the copy that an editable install has made."""

GROUPS = ("experiment", "envs", "agents", "profile", "cluster", "tracking")


@contextmanager
def merged(user_dir: Path | None) -> Iterator[Path]:
    """A folder with both sets of files, in plain UTF-8. Where names clash, the user's file wins.

    Hydra alone would prefer the built-in file, and miss `# @package` behind a byte order mark.
    """
    with tempfile.TemporaryDirectory(prefix="tolman-conf-") as name:
        texts = {p.relative_to(BUILT_IN): p.read_text("utf-8") for p in BUILT_IN.rglob("*.yaml")}
        for relative, text in (texts | (_user_files(user_dir) if user_dir else {})).items():
            (Path(name) / relative).parent.mkdir(parents=True, exist_ok=True)
            (Path(name) / relative).write_text(text, "utf-8")
        yield Path(name)


def options(folder: Path, group: str) -> list[str]:
    """The names that can follow `group=`."""
    files = (folder / group).rglob("*.yaml")
    return sorted(path.relative_to(folder / group).with_suffix("").as_posix() for path in files)


def _user_files(folder: Path) -> dict[Path, str]:
    if not folder.is_dir():
        raise InputError(f"--config-dir: there is no folder {folder}")
    paths = [
        path
        for group in GROUPS
        for path in sorted((folder / group).rglob("*"))
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
    ]
    if not paths:
        raise InputError(
            f"--config-dir: {folder} has no YAML file in any of the folders {', '.join(GROUPS)}"
        )
    return {path.relative_to(folder).with_suffix(".yaml"): _read_valid_yaml(path) for path in paths}


def _read_valid_yaml(path: Path) -> str:
    text = read_text(path)
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: this is not valid YAML: {problem}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: expected lines of the form `key: value`")
    return text
