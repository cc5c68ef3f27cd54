"""Composes a study's config. Hydra joins the files; then come the blocks, and the command line."""

import copy
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tolman.config.files import GROUPS, PRIMARY, options
from tolman.config.overrides import LIST_GROUPS, chosen_files, defined_entries, leaves, parse
from tolman.config.session import session
from tolman.errors import InputError, suggest

BLOCKS = ("experiments", "profiles", "protocols")
"""The keys that hold values for one experiment, profile or earlier protocol."""

_TEST_KEYS = ("test", "criteria", "mastery")

_IN_A_BLOCK = re.compile(r"(agents|envs)\.[^.]+\.(experiments|profiles)\b")

_OF_A_JOB = re.compile(r"\$\{hydra[:.](runtime\.output_dir|job\.(num|id)|run\.|sweep\.)[^}]*}")
"""What Hydra knows only once a job has started."""

_UNUSED = [f"~hydra/{part}" for part in ("help", "hydra_help", "hydra_logging", "job_logging")]
"""Skips Hydra's own config files, which would double the time to compose."""


def compose(
    overrides: Sequence[str],
    folder: Path,
    name: str = PRIMARY,
    now: datetime | None = None,
    *,
    resolve: bool = True,
    names: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return the values in force. The command line wins over the blocks, and they over the files.

    An experiment, an env or an agent can hold `profiles`: its own values for each profile. An env
    or an agent can likewise hold `experiments`, and the profile's values win over those.

    Args:
        overrides: Hydra overrides. Any key can be set without a plus: the schema checks it later.
        folder: The config files.
        name: The primary config.
        now: The moment that `${now:...}` gives.
        resolve: Whether to replace interpolations by their values.
        names: What `${experiment}` and `${profile}` give, if not the chosen files' names.
    """
    parsed = parse(overrides)
    values = [o for o in parsed if o.key_or_group not in GROUPS or o.is_delete()]
    with session(folder, now):
        config, _ = join_files(parsed, folder, name)
        HydraConfig.instance().set_config(config)  # For `${hydra:...}`.
        chosen = {key: config.hydra.runtime.choices[key] for key in ("experiment", "profile")}
        config.update(names := names or chosen)
        parent = _parent(config, folder)
        if parent and _test_of(config) == _test_of(_load_experiment(folder, parent)):
            config.same_test_as = parent
        for override in values:
            if _IN_A_BLOCK.match(override.key_or_group) and not override.is_delete():
                _override(config, override)
        overlays = dict(_overlays(config, values, folder, resolve)) if "includes" in config else {}
        _apply(config, [*filter(None, [parent]), config.experiment], values)
        return _plain(config, resolve) | dict(names) | ({"overlays": overlays} if overlays else {})


def join_files(
    overrides: Sequence[Override], folder: Path, name: str
) -> tuple[DictConfig, list[str]]:
    """Hydra's composition of the chosen files, and the overrides that choose them. In a session."""
    choices, added = _choices(overrides, folder)

    def composed(chosen: Mapping[str, Any]) -> tuple[DictConfig, list[str]]:
        words = [f"{group}={choice!r}" for group, choice in chosen.items()]
        config = hydra.compose(name, words + _UNUSED, return_hydra_config=True)
        OmegaConf.set_struct(config, False)
        return config, words

    config, words = composed(choices)
    check_primary(config, name)
    if not config.hydra.runtime.choices.experiment:
        names = options(folder, "experiment")
        raise InputError(f"choose an experiment, as in experiment=NAME. {suggest('', names)}")
    for group in ("experiment", "profile"):
        if OmegaConf.is_dict(lost := config.get(group)) and lost:
            raise InputError(
                f"{group}={config.hydra.runtime.choices[group]}: start its file with the line "
                f"'# @package _global_', or these have no effect: {', '.join(map(str, lost))}"
            )
    own = _block(config, "profiles", config.hydra.runtime.choices.profile)
    final = {g: own[g] for g in LIST_GROUPS if isinstance(own.get(g), list)} | choices
    for group, names in added.items():
        usual = [entry for entry in config.get(group, []) if entry in options(folder, group)]
        final[group] = list(dict.fromkeys(final.get(group, usual) + names))
    return (config, words) if final == choices else composed(final)


def check_primary(config: DictConfig, name: str) -> None:
    """Refuse a primary config that does not build on the built-in one."""
    if not {"experiment", "profile"} <= config.hydra.runtime.choices.keys():
        raise InputError(f"{name}.yaml must begin with 'defaults: [{PRIMARY}, _self_]'")


def _choices(
    overrides: Sequence[Override], folder: Path
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The choice for each group, and the names that are added to a group's usual list."""
    defined = defined_entries(overrides)
    choices: dict[str, Any] = {}
    added: dict[str, list[str]] = defaultdict(list)
    for override in overrides:
        key, line = override.key_or_group, override.input_line
        if override.is_sweep_override():
            raise InputError(f"{line}: for a study per value add -m; for a list write [a,b]")
        if override.is_hydra_override() or key == "hydra":
            raise InputError(f"{line}: only `tolman run` and launch.py take Hydra's own settings")
        if key in GROUPS and not override.is_delete():
            names = chosen_files(key, override.value(), folder, defined)
            if key in LIST_GROUPS and override.is_add():
                added[key] += names
            else:
                choices[key] = names if key in LIST_GROUPS else names[0]
    return choices, added


def _parent(config: DictConfig, folder: Path) -> str | None:
    """The experiment whose protocol this one has inherited, if it is another."""
    name = str(config.get("protocol")).rpartition("-v")[0]
    if name == config.experiment or name not in options(folder, "experiment"):
        return None
    return name if _load_experiment(folder, name).get("protocol") == config.protocol else None


def _load_experiment(folder: Path, name: str) -> Any:
    return OmegaConf.load(folder / "experiment" / f"{name}.yaml")


def _test_of(config: DictConfig) -> list[Any]:
    """All that an experiment's files say about its test, in any profile."""
    plain: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, [*_TEST_KEYS, "profiles"]))
    blocks = {"": plain, **(plain.get("profiles") or {})}
    return [
        {n: block[key] for n, block in blocks.items() if key in (block or ())} for key in _TEST_KEYS
    ]


def _apply(config: DictConfig, experiments: Sequence[str], values: Sequence[Override]) -> None:
    """Apply the blocks for these experiments, the profile and the protocol; then the overrides."""
    bounds = _bounds(config)
    for group, name, entry in _entries(config):
        own = [_block(entry, "experiments", experiment) for experiment in experiments]
        for block in (*own, _block(entry, "profiles", config.profile)):
            _merge(config, block, f"{group}.{name}.")
        ignores = [key for block in own for key in block.get("settings") or ()]
        if ignores and "home" in entry:
            _set(config, f"{group}.{name}.home.ignores", ignores)
    block = _block(config, "profiles", config.profile)
    _merge(config, {k: v for k, v in block.items() if k not in LIST_GROUPS or isinstance(v, dict)})
    _restore_protocol(config, values)
    for override in values:
        _override(config, override)
    if _bounds(config) != bounds:
        raise InputError(
            f"agents: the bounds {' and '.join(bounds)} always run, and cannot be changed. "
            "Give your own agent another name"
        )


def _overlays(
    config: DictConfig, values: Sequence[Override], folder: Path, resolve: bool
) -> Iterator[tuple[str, Any]]:
    """Each agent and env that has values for an experiment, as it would be if that ran alone."""
    owners = defaultdict(list)
    for group, name, entry in _entries(config):
        for experiment in entry.get("experiments") or ():
            owners[experiment].append((group, name))
    heirs = [name for name in options(folder, "experiment") if name in (config.includes or ())]
    for experiment in dict.fromkeys([*owners, *heirs]):
        lineage = _lineage(experiment, folder) if experiment in heirs else [experiment]
        if not (own := [owner for name in lineage for owner in owners.get(name, ())]):
            continue
        _apply(alone := copy.deepcopy(config), lineage, values)
        whole = _plain(alone, resolve)
        overlay = {
            g: {n: e for n, e in whole.get(g, {}).items() if (g, n) in own} for g in LIST_GROUPS
        }
        yield experiment, overlay


def _lineage(experiment: str, folder: Path) -> list[str]:
    """The experiment, after any whose protocol it inherits. In a session."""
    if "protocol" in _load_experiment(folder, experiment):
        return [experiment]
    config, _ = join_files(parse([f"experiment={experiment}"]), folder, PRIMARY)
    config.experiment = experiment
    return [*filter(None, [_parent(config, folder)]), experiment]


def _restore_protocol(config: DictConfig, values: Sequence[Override]) -> None:
    """Apply the values of an earlier protocol. A null removes a key that came later."""
    known = [*filter(None, [config.get("protocol")]), *config.get("protocols", ())]
    asked = [str(o.value()) for o in values if o.key_or_group == "protocol"]
    if known and (name := [known[0], *asked][-1]) not in known:
        raise InputError(f"protocol: this experiment has no '{name}'. {suggest(name, known)}")
    own = _block(config, "protocols", name) if known else {}
    own.pop("caveat", None)
    for block in (own, own.pop("profiles", {}).get(config.profile, {})):
        for key, value in leaves(block):
            if value is None:
                _delete(config, key)
            else:
                _set(config, key, value)


def _override(config: DictConfig, override: Override) -> None:
    if override.package:
        raise InputError(f"{override.input_line}: '{override.key_or_group}' is no config group")
    if override.is_delete():
        _delete(config, _resolve_alias(config, override.key_or_group), override.value())
    else:
        _set(config, override.key_or_group, override.value())


def _merge(config: DictConfig, block: Mapping[str, Any], prefix: str = "") -> None:
    for key, value in block.items():
        _set(config, f"{prefix}{key}", value)


def _set(config: DictConfig, key: str, value: Any) -> None:
    try:
        OmegaConf.update(config, key, value, force_add=True)
    except (OmegaConfBaseException, TypeError, ValueError) as error:
        raise InputError(f"{key} cannot be {value!r}: {str(error).splitlines()[0]}") from None


def _delete(config: DictConfig, key: str, expected: Any = None) -> None:
    """As Hydra's `~key` or `~key=expected`."""
    parent, _, name = key.rpartition(".")
    node = OmegaConf.select(config, parent)
    if not OmegaConf.is_dict(node) or name not in list(node):
        valid = map(str, node) if OmegaConf.is_dict(node) else ()
        raise InputError(f"~{key}: there is no such key to delete. {suggest(name, valid)}")
    if expected is not None and node[name] != expected:
        raise InputError(f"~{key}: its value is {node[name]}, and not {expected}")
    del node[name]


def _entries(config: DictConfig) -> list[tuple[str, str, Any]]:
    """Each agent and env, with its group and name. The schema refuses those that are no mapping."""
    entries = [(g, n, entry) for g in LIST_GROUPS for n, entry in config.get(g, {}).items()]
    return [entry for entry in entries if OmegaConf.is_dict(entry[2])]


def _resolve_alias(config: DictConfig, key: str) -> str:
    """The key, unless it names a hyperparameter by an alias that the config does not use."""
    found = re.fullmatch(r"(agents\.[^.]+)\.(settings|search)\.(\w+)(.*)", key)
    if not found or OmegaConf.select(config, key) is not None:
        return key
    from tolman.config.targets import find_class
    from tolman.core.constructors import aliases

    agent, section, name, rest = found.groups()
    target = OmegaConf.select(config, f"{agent}._target_")
    names = aliases(find_class(target, agent)) if target else {}
    return f"{agent}.{section}.{names.get(name, name)}{rest}"


def _bounds(config: DictConfig) -> dict[str, Any]:
    return {n: OmegaConf.to_container(e) for _, n, e in _entries(config) if e.get("bound")}


def _block(node: Any, kind: str, name: str) -> dict[str, Any]:
    blocks = node.get(kind) or {}
    found = blocks.get(name) if isinstance(blocks, Mapping) else blocks
    if found and not OmegaConf.is_dict(found):
        raise InputError(f"{kind}.{name}: must hold keys and values, not {found!r}")
    plain: Any = OmegaConf.to_container(found) if found else {}
    return dict(plain)


def _plain(config: DictConfig, resolve: bool) -> dict[str, Any]:
    """The config without its blocks and Hydra's settings."""
    del config["hydra"]
    for node, kind in itertools.product([config, *(e for *_, e in _entries(config))], BLOCKS):
        node.pop(kind, None)
    if found := _OF_A_JOB.search(str(config)):
        raise InputError(
            f"{found[0]} is not known yet when a study is checked. Its folder is in ${{output_dir}}"
        )
    plain: Any = OmegaConf.to_container(config, resolve=resolve, throw_on_missing=True)
    return dict(plain)
