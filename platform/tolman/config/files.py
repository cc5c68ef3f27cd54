"""The YAML files that Hydra composes: the built-in ones, overlaid with the user's."""

import math
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from tolman.errors import InputError, masked, suggest
from tolman.storage.files import read_text

_PACKAGE = Path(__file__).resolve().parents[1]
_CHECKOUT = _PACKAGE.parents[1] / "conf"
BUILT_IN = _CHECKOUT if _PACKAGE.parent.name == "platform" else _PACKAGE / "conf"
"""A checkout reads its own conf/, and not the copy that an editable install has made."""

GROUPS = ("experiment", "envs", "agents", "difficulty", "profile", "cluster", "tracking")

PRIMARY = "config"
"""The file that composition starts from, unless `--config-name` names another."""

MAX_DEPTH = 24
"""How deep values can be nested. OmegaConf runs out of stack at about three times this."""


@contextmanager
def merged(user_dir: Path | None, primary: str | None = None) -> Iterator[Path]:
    """A folder with both sets of files, in plain UTF-8. Where names clash, the user's file wins.

    The user's files outside the groups' folders count only if a `primary` config is named.
    Hydra alone would prefer the built-in file, and miss `# @package` behind a byte order mark.
    """
    with tempfile.TemporaryDirectory(prefix="tolman-conf-") as name:
        texts = {p.relative_to(BUILT_IN): p.read_text("utf-8") for p in BUILT_IN.rglob("*.yaml")}
        texts |= _user_files(user_dir, primary) if user_dir else {}
        if primary and Path(f"{primary}.yaml") not in texts:
            names = [path.stem for path in texts if len(path.parts) == 1]
            hint = suggest(primary, names) if user_dir else "Name its folder with --config-dir"
            raise InputError(f"--config-name: there is no {primary}.yaml. {hint}")
        write_files(Path(name), texts)
        yield Path(name)


def write_files(folder: Path, texts: Mapping[Path, str]) -> None:
    """Write each text to its path within the folder."""
    for relative, text in texts.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_text(text, "utf-8")


def options(folder: Path, group: str) -> list[str]:
    """The names that can follow `group=`."""
    files = (folder / group).rglob("*.yaml")
    return sorted(path.relative_to(folder / group).with_suffix("").as_posix() for path in files)


def without_passwords(text: str) -> str:
    """A config file's text, with the credentials of any URL masked."""
    if masked(text) == text:
        return text
    events = list(yaml.parse(text, yaml.SafeLoader))
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            event.value = masked(event.value)
    header = [line for line in text.splitlines(True) if re.match(r"\s*#\s*@package", line)]
    return "".join([*header, yaml.emit(events, allow_unicode=True, width=math.inf)])


def _user_files(folder: Path, primary: str | None) -> dict[Path, str]:
    if not folder.is_dir():
        raise InputError(f"--config-dir: there is no folder {folder}")
    found = [path for group in (*GROUPS, "hydra") for path in (folder / group).rglob("*")]
    if primary:
        found += [path for path in folder.iterdir() if path.stem != PRIMARY or primary == PRIMARY]
    paths = [
        path
        for path in sorted(found)
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
    ]
    if not paths and not primary:
        raise InputError(
            f"--config-dir: {folder} has no YAML file in any of the folders {', '.join(GROUPS)}"
        )
    return {path.relative_to(folder).with_suffix(".yaml"): _read_valid_yaml(path) for path in paths}


def _read_valid_yaml(path: Path) -> str:
    text = read_text(path)
    try:
        _check_depth(text, path)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: this is not valid YAML: {problem}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: expected lines of the form `key: value`")
    return text


def _check_depth(text: str, path: Path) -> None:
    """Refuse values that are nested too deep, in the text or through aliases, without recursion."""
    heights: dict[str | None, float] = {}
    unfinished: list[tuple[str | None, list[float]]] = [(None, [])]
    for event in yaml.parse(text, yaml.SafeLoader):
        height: float = 0
        if isinstance(event, yaml.CollectionStartEvent):
            heights[event.anchor] = math.inf  # An alias within it would never end.
            unfinished.append((event.anchor, []))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, inside = unfinished.pop()
            height = heights[anchor] = 1 + max(inside, default=0)
        elif isinstance(event, yaml.AliasEvent):
            height = heights.get(event.anchor, 0)
        unfinished[-1][1].append(height)
        if len(unfinished) - 1 + height > MAX_DEPTH:
            line = f", line {event.start_mark.line + 1}" if event.start_mark else ""
            raise InputError(f"{path}{line}: this is nested more than {MAX_DEPTH} deep")
