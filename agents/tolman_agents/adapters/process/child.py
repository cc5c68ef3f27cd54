"""A running program: its pipes, its last output, and its end."""

import logging
import os
import selectors
import shlex
import signal
import subprocess
import time
from contextlib import suppress

from tolman_agents.base import ContractError

GRACE = 1.0
"""Seconds for a program to end by itself."""
MAX_LINE = 2**28
"""Bytes, beyond which a line is taken for rubbish."""
TAIL = 2000
"""Bytes of each stream that a failure shows."""

_CHUNK = 2**16
_log = logging.getLogger(__package__)


class Child:
    """A program in a process group of its own, so that whatever it starts ends with it."""

    def __init__(self, command: list[str], timeout: float) -> None:
        self.command, self.timeout = command, timeout
        # The group's leader kills it once its own input closes, as it does however we end.
        watch = ["sh", "-c", "read -r _; kill -s KILL 0"]
        self.leader = subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0)
        try:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                process_group=self.leader.pid,
            )
        except OSError as error:
            self.leader.communicate()
            raise ContractError(f"{shlex.join(command)} could not be started: {error}") from None
        pipes = self.process.stdin, self.process.stdout, self.process.stderr
        self.stdin, self.stdout, self.stderr = (pipe.fileno() for pipe in pipes if pipe)
        for descriptor in (self.stdin, self.stdout, self.stderr):
            os.set_blocking(descriptor, False)
        self.tails = {self.stdout: b"", self.stderr: b""}
        self.unread = bytearray()

    def exchange(self, lines: bytes) -> bytes:
        """Write these lines, and return the next that the program writes.

        Raises:
            ContractError: It ended, or neither read nor answered for `timeout` seconds.
        """
        unsent, deadline = memoryview(lines), time.monotonic() + self.timeout
        answered = b"\n" in self.unread
        with selectors.DefaultSelector() as selector:
            selector.register(self.stdin, selectors.EVENT_WRITE)
            for descriptor in self.tails:
                selector.register(descriptor, selectors.EVENT_READ)
            while not answered and len(self.unread) < MAX_LINE:
                status = self.process.poll()  # First, so that what it wrote before its end is read.
                for descriptor in (key.fd for key, _ in selector.select(0.05)):
                    if descriptor == self.stdin:
                        unsent = unsent[self._write(unsent) :]
                        deadline, more = time.monotonic() + self.timeout, bool(unsent)
                    else:
                        more = bool(chunk := self._read(descriptor))
                        answered |= descriptor == self.stdout and b"\n" in chunk
                    if not more:
                        selector.unregister(descriptor)
                if status is not None and not answered:
                    how = signal.strsignal(-status) if status < 0 else f"status {status}"
                    raise self.failure(f"ended before it answered ({how})")
                if time.monotonic() > deadline and not answered:
                    raise self.failure(
                        f"did not answer in {self.timeout:g} s. End each reply with a newline, "
                        "and flush it. If it was only slow, raise its setting `timeout`"
                    )
        if answered and unsent:
            raise self.failure("printed a line before it was asked. Print to standard error")
        line, _, self.unread = self.unread.partition(b"\n")
        return bytes(line)

    def failure(self, what: str) -> ContractError:
        """End the program, and return an error that says `what` it did, after its last output."""
        os.killpg(self.leader.pid, signal.SIGKILL)
        lines = []
        for name, descriptor in (("output", self.stdout), ("error", self.stderr)):
            self._read(descriptor)
            if tail := self.tails[descriptor].decode(errors="replace").splitlines()[-10:]:
                lines += [f"Its last standard {name}:", *(f"  {line}" for line in tail)]
        self.close()
        shown = "\n".join(lines) or "It printed nothing."
        return ContractError(f"{shown}\n{shlex.join(self.command)} {what}")

    def close(self, last_lines: bytes = b"") -> None:
        """Close its input after these lines, and kill whatever is left after `GRACE`."""
        if self.leader.returncode is not None:
            return
        with self.leader, self.process:
            try:
                assert self.process.stdin
                self._write(memoryview(last_lines))
                self.process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(GRACE)
                self._read(self.stderr)
            finally:
                with suppress(PermissionError):  # As macOS says of a group that has ended.
                    os.killpg(self.leader.pid, signal.SIGKILL)

    def _write(self, lines: memoryview) -> int:
        """Return how many bytes are done with: all of them, if the program reads no more."""
        try:
            return os.write(self.stdin, lines)
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            return len(lines)

    def _read(self, descriptor: int) -> bytes:
        try:
            chunk = os.read(descriptor, _CHUNK)
        except BlockingIOError:
            return b""
        self.tails[descriptor] = (self.tails[descriptor] + chunk)[-TAIL:]
        if descriptor == self.stdout:
            self.unread += chunk
        elif chunk:
            _log.debug("%s", chunk.decode(errors="replace").rstrip())
        return chunk
