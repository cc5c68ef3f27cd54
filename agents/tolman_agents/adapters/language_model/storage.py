"""The replies that have been paid for, and what a study has spent. Workers share both."""

import hashlib
import json
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from tolman_agents.adapters.language_model.replies import Reply
from tolman_agents.base import ContractError


def digest(description: object) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def cached(folder: Path, request: object, buy: Callable[[], Reply]) -> Reply:
    """The stored reply to this request, or else the one that `buy` gets, which is then stored.

    Of the processes that make one request at once, one buys it and the others wait.
    """
    key = digest(request)
    path = folder / key[:2] / f"{key}.json"
    if reply := _read(path):
        return reply
    with FileLock(lock := path.with_suffix(".lock")):
        if not (reply := _read(path)):
            _write(path, json.dumps(asdict(reply := buy())))
        lock.unlink(missing_ok=True)  # Whoever takes a new one will find the reply.
    return reply


@dataclass(frozen=True)
class Ledger:
    """A file with the tokens spent, and those set aside for requests that are under way."""

    path: Path
    cap: int | None

    def reserve(self, tokens: int) -> None:
        """Raises `ContractError` if they would take the total over the cap."""
        with FileLock(self.path.with_suffix(".lock")):
            spent = self._spent()
            if self.cap is not None and spent + tokens > self.cap:
                raise ContractError(
                    f"token_cap: this study has spent {spent:,} of its {self.cap:,} tokens, and "
                    f"the next request could take {tokens:,}. Every reply is kept: raise "
                    "settings.token_cap to go on. dry_run=true estimates the need"
                )
            _write(self.path, str(spent + tokens))

    def refund(self, tokens: int) -> None:
        with FileLock(self.path.with_suffix(".lock")):
            _write(self.path, str(self._spent() - tokens))

    def _spent(self) -> int:
        try:
            return int(self.path.read_text()) if self.path.exists() else 0
        except ValueError:
            raise ContractError(
                f"{self.path} is damaged. Write into it the number of tokens spent so far"
            ) from None


def _read(path: Path) -> Reply | None:
    try:
        return Reply(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):  # A damaged reply is bought again.
        return None


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    partial.write_text(text)
    partial.replace(path)
