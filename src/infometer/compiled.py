"""The decorator for hot loops: compiled by Numba, cached on disk, free of the GIL."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _last_change(folder: Path) -> float:
    return max(path.stat().st_mtime for path in folder.rglob("*.py"))


class _PackageCache(FunctionCache):
    """Numba's disk cache, but quicker to open, and stale when any file of the subpackage changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _last_change(Path(__file__).parent / function.__module__.split(".")[1])

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load every implementation that it has, SciPy's linear algebra among
        # them, which only compiling needs. Compiled code needs just the memory runtime.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function | None = None, **options: Any) -> Any:
    """Compile a function that takes clean arrays. Further options go to `numba.njit`."""
    if function is None:
        return lambda later: kernel(later, **options)
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = _PackageCache(function)
    return dispatcher


def inner(function: Function) -> Any:
    """Compile a function that only kernels call. Having no Python entry, it compiles sooner."""
    return numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)


def read_only(array: np.ndarray) -> np.ndarray:
    """The one kind of array that kernels take, or Numba would compile again for writable or strided ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class _CompileNotice(event.Listener):
    """Says once why a first run is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("infometer.")
        if ours and not self.said:
            self.said = True
            print("infometer: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


# Freeing one large block teaches glibc to keep such blocks. Otherwise it hands kernels' working arrays
# back to the system after every column, and fetching them again can take as long as the work.
np.empty(30 << 20, np.uint8)

event.register("numba:compile", _CompileNotice())
