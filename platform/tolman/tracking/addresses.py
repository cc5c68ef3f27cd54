"""Where each study of an output_dir is tracked, noted as it starts, for `tolman ui`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tolman.storage.files import write_atomically
from tolman.tracking.runs import Address
from tolman.tracking.uris import absolute, without_credentials

FOLDER = ".tracking"


def address_of(config: Mapping[str, Any], output_dir: Path, id: str) -> Address:
    """The address of a study or sweep with this config, as `as_plain` or a manifest gives it."""
    uri, name = map(config["tracking"].get, ("uri", "experiment"))
    return Address(uri and absolute(uri), output_dir, name or config["experiment"], id)


def note_address(address: Address) -> None:
    uri = address.uri and without_credentials(address.uri, address.uri)
    path = address.output_dir / FOLDER / f"{address.id}.json"
    write_atomically(path, json.dumps({"uri": uri, "experiment": address.experiment}))


def noted_addresses(output_dir: Path) -> list[Address]:
    """Those of the studies and sweeps that were started in `output_dir`, the latest last."""
    found = []
    for path in sorted(output_dir.glob(f"{FOLDER}/*.json"), key=lambda p: p.stat().st_mtime):
        with suppress(ValueError, TypeError):
            found.append(
                Address(**json.loads(path.read_bytes()), output_dir=output_dir, id=path.stem)
            )
    return found
