"""Compiling a kernel with Numba, without losing its types. Importing this module loads Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Kernel], Kernel]:
    """`numba.njit` with these options, and with its cache on disk."""
    decorator: Callable[[Kernel], Kernel] = numba.njit(cache=True, **options)
    return decorator
