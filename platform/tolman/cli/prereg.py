"""`tolman prereg`: freeze a study, verify the commitment, and reveal it."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tolman.config.schema import as_plain
from tolman.errors import InputError
from tolman.planning import registration
from tolman.planning.protocols import built_in_protocols
from tolman.planning.registration import FORMAT, FREE_KEYS, UncommittedError
from tolman.planning.request import make_plan
from tolman.storage.files import json_text, read_json, write_atomically


def freeze(
    path: Path, public: Path | None, overrides: Sequence[str], config_dir: Path | None
) -> None:
    public = public or Path("commitments.json")
    if "=" in path.name:
        raise InputError("name the private file first: tolman prereg freeze private.json KEY=VALUE")
    if path.exists() or path.resolve() == public.resolve():
        raise InputError(f"{path} is taken, and a registration is never overwritten")
    commitments, plan = registration.read_commitments(public), make_plan(overrides, config_dir)
    if plan.registration or plan.config.split != "test" or not plan.config.audited:
        raise InputError("only a new, audited study on test worlds can be registered")
    for pairing in plan.pairings:
        if caveat := built_in_protocols().get(pairing.protocol.partition("+")[0]):
            raise InputError(
                f"{pairing.protocol} is superseded, and cannot be registered. {caveat}"
            )
    frozen = {
        "format": FORMAT,
        "id": secrets.token_hex(4),
        "salt": secrets.token_hex(32),
        "public": Path(os.path.relpath(public, path.parent)).as_posix(),
        "config": {k: v for k, v in as_plain(plan.config).items() if k not in FREE_KEYS},
        "pairings": [pairing.own_config for pairing in plan.pairings],
        "sources": plan.sources,
    }
    content = json_text(frozen).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_bytes(content)
    entry = {"id": frozen["id"], "experiment": plan.config.experiment, "date": _now()}
    entry["sha256"] = hashlib.sha256(content).hexdigest()
    _write_commitments(public, [*commitments, entry])
    print(
        f"{entry['sha256']}  {path}\n"
        f"Publish {public} now, and keep {path} private and unchanged.\n"
        f"Then: tolman run prereg={path}"
    )


def verify(path: Path, public: Path | None) -> bool:
    try:
        found = registration.open_registration(path, public)
    except UncommittedError as error:
        print(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}\n{error}")
        return False
    print(f"{found.commitment}  {path}\nThis matches the commitment of {found.date}.")
    return True


def reveal(path: Path, public: Path | None) -> None:
    found = registration.open_registration(path, public)
    public = public or registration.public_file(path)
    commitments = registration.read_commitments(public)
    for entry in commitments:
        if entry["sha256"] == found.commitment:
            entry.setdefault("revealed", _now())
    _write_commitments(public, commitments)
    print(
        f"Publish {path} unchanged, with {public}.\n"
        f"To show the criteria in the report: tolman run prereg={path}"
    )


def _write_commitments(public: Path, commitments: list[dict[str, Any]]) -> None:
    others = read_json(public) if public.exists() else {"format": 1}
    write_atomically(public, json_text(others | {"commitments": commitments}))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
