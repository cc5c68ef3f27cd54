"""All that a program has been told and has answered, from which a copy of it can be made."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from tolman_agents.adapters.process.child import Child
from tolman_agents.base import ContractError


class Exchange(NamedTuple):
    """The lines up to and with one request, and the program's answer under `key`."""

    lines: bytes
    id: int
    key: str
    answer: Any


@dataclass
class Conversation:
    """The process starts at the first question, so a parent that never acts never trains.

    `past` is what a new process must go through before it hears `unsent`.
    """

    command: list[str]
    timeout: float
    snapshots: bool
    past: list[Exchange] = field(default_factory=list)
    unsent: list[bytes] = field(default_factory=list)
    child: Child | None = None
    requests: int = 0

    def tell(self, kind: str, **fields: Any) -> None:
        line = json.dumps({"type": kind, **fields}, default=lambda array: array.tolist())
        self.unsent.append(line.encode() + b"\n")

    def ask(self, kind: str, key: str, **fields: Any) -> Any:
        """Send what is pending and a request, and return the reply's value under `key`."""
        self.requests += 1
        self.tell(kind, id=self.requests, **fields)
        lines, self.unsent = b"".join(self.unsent), []
        answer = self._answer(lines, self.requests, key)
        self.past.append(Exchange(lines, self.requests, key, answer))
        return answer

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Return a copy, whose own process will load this one's state or repeat its history."""
        if not self.snapshots:
            return replace(self, past=list(self.past), unsent=list(self.unsent), child=None)
        if self.unsent or self.past[-1].key != "state":
            self.ask("save", "state")
        init = self.past[0].lines.splitlines(keepends=True)[:1]
        clone = replace(self, past=[], unsent=init, child=None)
        clone.tell("load", state=self.past[-1].answer)
        return clone

    def failure(self, what: str) -> ContractError:
        assert self.child
        return self.child.failure(what)

    def close(self) -> None:
        if self.child:
            self.child.close(b"".join(self.unsent))

    __del__ = close  # No process outlives an agent that nobody closed.

    def _answer(self, lines: bytes, request: int, key: str) -> Any:
        if not self.child:
            self.child = Child(self.command, self.timeout)
            for earlier in self.past:
                if self._answer(earlier.lines, earlier.id, earlier.key) != earlier.answer:
                    raise self.failure(
                        "was sent its history again, to copy it for a probe, and acted otherwise. "
                        "Take all randomness from the seed, or set snapshots=true"
                    )
        try:
            reply = json.loads(self.child.exchange(lines))
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict) or reply.get("id") != request or key not in reply:
            raise self.failure(
                f'did not answer {{"id": {request}, "{key}": ...}}. Standard output is for one '
                "such line to each request: print anything else to standard error"
            )
        return reply[key]
