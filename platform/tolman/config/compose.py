"""Composes the YAML files and overrides into one resolved dictionary, with Hydra."""

import copy
import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, ValueType
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from tolman.config.files import GROUPS, options
from tolman.errors import InputError, suggest

LIST_GROUPS = ("agents", "envs")
"""The groups from which several options are chosen at once."""

BLOCKS = ("experiments", "profiles", "protocols")
"""The keys that hold values for one experiment, profile or earlier protocol."""

MAX_STUDIES = 1000
"""The limit for one multirun, whose studies are all planned before the first starts."""

_IN_A_BLOCK = re.compile(r"\+\+(agents|envs)\.[^.=]+\.(experiments|profiles)\b")

_UNUSED = [f"~hydra/{part}" for part in ("help", "hydra_help", "hydra_logging", "job_logging")]
"""Skips Hydra's own config files, which would double the time to compose."""


def sweep(overrides: Sequence[str]) -> list[list[str]]:
    """The overrides of each job of a multirun."""
    axes = []
    for override in _parse(overrides):
        if not override.is_sweep_override():
            axes.append([str(override.input_line)])
        elif override.is_discrete_sweep() and override.value_type != ValueType.GLOB_CHOICE_SWEEP:
            key = override.get_key_element()
            values = itertools.islice(override.sweep_string_iterator(), MAX_STUDIES + 1)
            axes.append([f"{key}={value}" for value in values])
        else:
            raise InputError(f"{override.input_line}: a sweep must list its values, as in a,b,c")
    if (count := math.prod(map(len, axes))) > MAX_STUDIES:
        raise InputError(f"-m: that is {count:,} studies or more, and the limit is {MAX_STUDIES:,}")
    return [list(job) for job in itertools.product(*axes)]


def compose(overrides: Sequence[str], folder: Path) -> dict[str, Any]:
    """Compose the config. The command line wins over the experiment, and that over the profile.

    An experiment, an env or an agent can hold `profiles`: its own values for each profile. An env
    or an agent can likewise hold `experiments`, and the profile's values win over those.
    """
    choices, added, values = _split_overrides(_parse(overrides), folder)
    if "experiment" not in choices:
        names = options(folder, "experiment")
        raise InputError(f"choose an experiment, as in experiment=NAME. {suggest('', names)}")
    try:
        with hydra.initialize_config_dir(str(folder), version_base="1.3"):
            config = _compose(choices)
            profile = config.hydra.runtime.choices.profile
            own = _block(config, "profiles", profile)
            final = {g: own[g] for g in LIST_GROUPS if isinstance(own.get(g), list)} | choices
            for group, names in added.items():
                usual = [name for name in config.get(group, []) if name in options(folder, group)]
                final[group] = list(dict.fromkeys(final.get(group, usual) + names))
            if final != choices:
                config = _compose(final)
            in_blocks = [value for value in values if _IN_A_BLOCK.match(value)]
            ConfigLoaderImpl._apply_overrides_to_config(_parse(in_blocks), config)
            overlays = dict(_overlays(config, profile, values)) if "includes" in config else {}
            _apply(config, choices["experiment"], profile, values)
            selected = {"experiment": choices["experiment"], "profile": profile}
            return _resolved(config) | selected | {"overlays": overlays}
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key}: a value is needed") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_explain(error, folder)) from None


def as_overrides(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """An override for each leaf of a nested dictionary."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from as_overrides(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={json.dumps(value, ensure_ascii=False)}"


def _apply(config: DictConfig, experiment: str, profile: str, values: Sequence[str]) -> None:
    """Apply the values for this experiment and profile, and then those of the command line."""
    bounds = _bounds(config)
    blocks = [*_block_overrides(config, experiment, profile), *_protocol(config, profile, values)]
    for override in _parse([*blocks, *values]):
        if override.is_delete():
            override.key_or_group = _resolve_alias(config, override.key_or_group)
        # The public way, composing again with these overrides, would double the time.
        ConfigLoaderImpl._apply_overrides_to_config([override], config)
    if _bounds(config) != bounds:
        raise InputError(
            f"agents: the bounds {' and '.join(bounds)} always run, and cannot be changed. "
            "Give your own agent another name"
        )


def _overlays(config: DictConfig, profile: str, values: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """Each agent and env that has values for an experiment, as it would be if that ran alone."""
    owners = defaultdict(list)
    for group, name, entry in _entries(config):
        for experiment in entry.get("experiments") or ():
            owners[experiment].append((group, name))
    for experiment, own in owners.items():
        _apply(alone := copy.deepcopy(config), experiment, profile, values)
        whole = _resolved(alone)
        overlay = {
            g: {n: e for n, e in whole.get(g, {}).items() if (g, n) in own} for g in LIST_GROUPS
        }
        yield experiment, overlay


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


def _split_overrides(
    overrides: Sequence[Override], folder: Path
) -> tuple[dict[str, Any], dict[str, list[str]], list[str]]:
    """The choice for each group, the names added to a group's usual list, and the plain values."""
    defined = {o.key_or_group.removesuffix("._target_") for o in overrides}
    choices: dict[str, Any] = {}
    added: dict[str, list[str]] = defaultdict(list)
    values = []
    for override in overrides:
        key = override.key_or_group
        if override.is_sweep_override():
            raise InputError(
                f"{override.input_line}: for a study per value add -m; for a list write [a,b]"
            )
        if key not in GROUPS or override.is_delete():
            values.append(_as_force_add(override))
        elif key in LIST_GROUPS and override.is_add():
            added[key] += _chosen_files(override, folder, defined)
        else:
            names = _chosen_files(override, folder, defined)
            choices[key] = names if key in LIST_GROUPS else names[0]
    return choices, added, values


def _bounds(config: DictConfig) -> dict[str, Any]:
    return {n: OmegaConf.to_container(e) for _, n, e in _entries(config) if e.get("bound")}


def _block(node: Any, kind: str, name: str) -> dict[str, Any]:
    found = (node.get(kind) or {}).get(name)
    plain: Any = OmegaConf.to_container(found) if found else {}
    return dict(plain)


def _block_overrides(config: DictConfig, experiment: str, profile: str) -> Iterator[str]:
    for group, name, entry in _entries(config):
        own = _block(entry, "experiments", experiment)
        yield from as_overrides(own, f"++{group}.{name}.")
        yield from as_overrides(_block(entry, "profiles", profile), f"++{group}.{name}.")
        if own.get("settings") and "home" in entry:
            yield from as_overrides({"ignores": list(own["settings"])}, f"++{group}.{name}.home.")
    own = _block(config, "profiles", profile)
    values = {key: v for key, v in own.items() if key not in LIST_GROUPS or isinstance(v, dict)}
    yield from as_overrides(values, "++")


def _protocol(config: DictConfig, profile: str, values: Sequence[str]) -> Iterator[str]:
    """The overrides that restore an earlier protocol. A null removes a key that came later."""
    known = [*filter(None, [config.get("protocol")]), *config.get("protocols", ())]
    asked = [str(o.value()) for o in _parse(values) if o.key_or_group == "protocol"]
    if known and (name := [known[0], *asked][-1]) not in known:
        raise InputError(f"protocol: this experiment has no '{name}'. {suggest(name, known)}")
    own = _block(config, "protocols", name) if known else {}
    own.pop("caveat", None)
    for block in (own, own.pop("profiles", {}).get(profile, {})):
        for line in as_overrides(block):
            yield f"~{line.removesuffix('=null')}" if line.endswith("=null") else f"++{line}"


def _parse(overrides: Sequence[str]) -> list[Override]:
    parser = OverridesParser.create()
    return [_parse_one(parser, text) for text in overrides]


def _parse_one(parser: OverridesParser, text: str) -> Override:
    """Hydra's grammar needs quotes around a path with accents or brackets, so retry with them."""
    with suppress(HydraException):
        return parser.parse_overrides([text])[0]
    key, equals, value = text.partition("=")
    if equals and not value.startswith(tuple("[{'\"")):
        quoted = value.replace("'", "\\'")
        with suppress(HydraException):
            return parser.parse_overrides([f"{key}='{quoted}'"])[0]
    raise InputError(
        f"cannot read '{text}': write KEY=VALUE, and a list as 'KEY=[a,b]', within the quotes"
    )


def _chosen_files(override: Override, folder: Path, defined: set[str]) -> list[str]:
    """The config files that a choice names. An entry defined on the command line needs none."""
    group, value = override.key_or_group, override.value()
    if isinstance(value, list) and group not in LIST_GROUPS:
        raise InputError(f"{group} takes one name; for several, write -m {group}=a,b")
    valid = options(folder, group)
    names = [str(name) for name in (value if isinstance(value, list) else [value])]
    for name in names:
        if name not in valid and f"{group}.{name}" not in defined:
            raise InputError(f"{group}: there is no '{name}'. {_hint(group, name, valid)}")
    return [name for name in dict.fromkeys(names) if name in valid]


def _hint(group: str, name: str, valid: list[str]) -> str:
    if group in LIST_GROUPS and "." in name:
        return f"Enter a class of your own as +{group}.mine._target_={name}"
    if name in options(Path("conf"), group):
        return f"For conf/{group}/{name}.yaml, add --config-dir conf"
    own = " Your own is named as module.Class." if group == "agents" else ""
    return suggest(name, valid) + own


def _as_force_add(override: Override) -> str:
    """Allow any key to be set, with or without a plus. The schema then refuses unknown ones."""
    line = str(override.input_line)
    if override.key_or_group.split(".")[0] == "hydra":
        raise InputError(f"{line}: Hydra's own settings have no effect here; see output_dir")
    return line if override.is_delete() else "++" + line.lstrip("+")


def _compose(choices: dict[str, Any]) -> DictConfig:
    groups = [f"{group}={choice!r}" for group, choice in choices.items()]
    return hydra.compose("config", groups + _UNUSED, return_hydra_config=True)


def _resolved(config: DictConfig) -> dict[str, Any]:
    OmegaConf.set_struct(config, False)
    del config["hydra"]
    for node, kind in itertools.product([config, *(e for *_, e in _entries(config))], BLOCKS):
        node.pop(kind, None)
    plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return dict(plain)


def _explain(error: Exception, folder: Path) -> str:
    """Hydra's message and its cause, without the search path and the other internals."""
    lines = f"{error}\n{error.__cause__ or ''}".split("Config search path")[0].splitlines()
    kept = [line.strip() for line in lines if line.strip() and "object_type=" not in line]
    if "@experiment." in str(error):
        kept.append("Does the experiment's file start with '# @package _global_'?")
    return " ".join(kept).replace(f"{folder}/", "")
