"""A pre-registered study: its private file, and the public file of commitments."""

import copy
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tolman.config.schema import Config, as_plain, parse_config
from tolman.errors import InputError
from tolman.storage.files import read_json, read_text
from tolman.storage.migrations import first_protocol

FORMAT = 2
FREE_KEYS = (
    "cluster",
    "tracking",
    "output_dir",
    "rerun",
    "baselines",
    "timeout",
    "dry_run",
    "cell",
)
"""The keys that may still be set after registration. None of them can change a cell's scores."""


@dataclass(frozen=True)
class Registration:
    """`frozen` is the private file. `rivals` counts the experiment's other commitments."""

    frozen: dict[str, Any]
    commitment: str
    date: str
    revealed: bool
    rivals: int

    @property
    def worlds_salt(self) -> str:
        """Stored cells hold this, and not the salt that keeps the commitment from being guessed."""
        return hashlib.sha256(f"worlds {self.frozen['salt']}".encode()).hexdigest()

    def config_with(self, values: dict[str, Any]) -> dict[str, Any]:
        """The frozen config, with the free keys and the incidental settings of `values`."""
        config: dict[str, Any] = copy.deepcopy(self.frozen["config"])
        for part in (config, *config.get("overlays", {}).values()):
            for name, agent in part["agents"].items():
                given = values["agents"].get(name, {}).get("settings") or {}
                for setting in given:
                    if self.is_incidental(f"agents.{name}.settings.{setting}"):
                        agent["settings"][setting] = given[setting]
        return {key: values[key] for key in FREE_KEYS if key in values} | config

    def is_incidental(self, key: str) -> bool:
        """Whether the key names a registered agent's setting that decides no result."""
        found = re.fullmatch(r"agents\.([^.]+)\.settings\.(\w+)", key)
        if not found or not (agent := self.frozen["config"]["agents"].get(found[1])):
            return False
        from tolman.config.targets import find_class
        from tolman.core.constructors import incidentals

        return found[2] in incidentals(find_class(agent["_target_"], f"agents.{found[1]}"))

    def parts(self, config: Config) -> list[Config]:
        """A config for each pairing, so that no file in conf/ can change one."""
        shared: dict[str, Any] = as_plain(config) | {"includes": {}, "difficulty": None}
        parts = self.frozen["pairings"]
        if self.frozen["format"] == 1:
            parts = [
                p | {"protocol": first_protocol(p["experiment"], p["test"]["_target_"])}
                for p in parts
            ]
        return [parse_config(shared | part) for part in parts]


def split_registration(overrides: Sequence[str]) -> tuple[Registration | None, list[str]]:
    """The registration that `prereg=FILE` names, if any, and the other overrides."""
    pairs = [(text, *text.lstrip("+~").partition("=")[::2]) for text in overrides]
    if not (files := [value.strip("'\"") for _, key, value in pairs if key == "prereg"]):
        return None, list(overrides)
    registration = open_registration(Path(files[-1]).expanduser())
    named = ("experiment", registration.frozen["config"]["experiment"])
    others = [(text, key) for text, key, v in pairs if key != "prereg" and (key, v) != named]
    for text, key in others:
        if key.split(".")[0] not in FREE_KEYS and not registration.is_incidental(key):
            raise InputError(
                f"{text}: a pre-registered study takes this from {files[-1]}. "
                f"Only {', '.join(FREE_KEYS)} can be set"
            )
    return registration, [text for text, _ in others]


class UncommittedError(InputError):
    """The private file matches no commitment."""


def open_registration(path: Path, public: Path | None = None) -> Registration:
    """Read a private file, and find the SHA-256 of its bytes among the commitments."""
    frozen = read_json(path)
    if not isinstance(frozen, dict) or not {"format", "id", "salt", "public"} <= frozen.keys():
        raise InputError(f"{path} was not written by `tolman prereg freeze`")
    if frozen["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {frozen['format']}, and this Tolman reads up to {FORMAT}"
        )
    public = public or public_file(path)
    commitments, content = read_commitments(public), path.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    for entry in commitments:
        if entry["sha256"] == digest:
            rivals = sum(other["experiment"] == entry["experiment"] for other in commitments) - 1
            return Registration(frozen, digest, entry["date"], "revealed" in entry, rivals)
    for entry in commitments:
        if entry["id"] == frozen["id"]:
            resaved = hashlib.sha256(read_text(path).encode()).hexdigest() == entry["sha256"]
            message = f"{path} has changed since it was committed on {entry['date']}"
            if resaved:
                message += ", though only in its line ends or encoding. Restore the original"
            raise UncommittedError(message)
    raise UncommittedError(f"{path} was never committed: {public} does not hold its SHA-256")


def public_file(private: Path) -> Path:
    return Path(private.parent / read_json(private)["public"])


def read_commitments(path: Path) -> list[dict[str, Any]]:
    found = read_json(path) if path.exists() else {"commitments": []}
    entries = found.get("commitments") if isinstance(found, dict) else None
    keys = {"id", "experiment", "date", "sha256"}
    if not isinstance(entries, list) or not all(
        isinstance(e, dict) and keys <= e.keys() for e in entries
    ):
        raise InputError(f"{path} is not a file of commitments")
    return entries
