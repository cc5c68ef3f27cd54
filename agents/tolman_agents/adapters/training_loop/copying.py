"""Copies a trained model for a probe, without copying its replay buffer."""

import io
import pickle
import weakref
from types import FunctionType, ModuleType
from typing import Any, TypeVar

LARGE = 2**16
"""Bytes, from which a NumPy array is shared."""

_SHARED = (type, FunctionType, ModuleType, io.IOBase, weakref.ref)

T = TypeVar("T")


def copy_for_probe(original: T) -> T:
    """A deep copy, in which code and open files are shared, and large arrays are read-only views.

    It goes through pickle, since `copy.deepcopy` refuses a tensor that is not a leaf of its graph,
    and many policies keep their last output.
    """
    shared: list[Any] = []
    views: list[memoryview] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if not isinstance(part, _SHARED):
                return None
            shared.append(part)
            return len(shared) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return shared[index]

    def is_copied(buffer: pickle.PickleBuffer) -> bool:
        if (view := buffer.raw()).nbytes >= LARGE:
            views.append(view.toreadonly())
        return view.nbytes < LARGE

    Pickler(file := io.BytesIO(), protocol=5, buffer_callback=is_copied).dump(original)
    file.seek(0)
    clone: T = Unpickler(file, buffers=views).load()
    return clone
