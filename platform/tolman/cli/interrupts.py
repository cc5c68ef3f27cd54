"""Makes Ctrl-C, SIGTERM and a closed terminal end a command in the same way."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGTERM and SIGHUP too, and repeat one that Python drops."""

    def raise_again(unraisable: Any) -> None:
        """Python drops an interrupt that lands in a finaliser or in a hook of `fork`."""
        if unraisable.exc_type is KeyboardInterrupt:
            timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGTERM])
            stack.callback(timer.cancel)
            timer.start()
        else:
            previous_hook(unraisable)

    def hang_up(*_: object) -> None:
        """The shell and the kernel each send one, and the second must not stop the clean-up."""
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        raise KeyboardInterrupt

    with ExitStack() as stack:
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
            stack.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, hang_up))
        previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, previous_handler)
        previous_hook, sys.unraisablehook = sys.unraisablehook, raise_again
        stack.callback(setattr, sys, "unraisablehook", previous_hook)
        yield
