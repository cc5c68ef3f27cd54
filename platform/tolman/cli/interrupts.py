"""Makes Ctrl-C and SIGTERM end a command, and end it alike."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def interruptible() -> Iterator[None]:
    def raise_again(lost: Any) -> None:
        """Python drops an interrupt that lands in a finaliser or in a hook of `fork`."""
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, _thread.interrupt_main, [signal.SIGTERM]).start()
        else:
            usual_hook(lost)

    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    usual_hook, sys.unraisablehook = sys.unraisablehook, raise_again
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGTERM, usual_handler)
