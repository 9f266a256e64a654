"""Threads for kernels that release the GIL.

A pool lives for one call, so the library is safe under `fork` and from several threads at once,
which Numba's own thread pool is not.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from infometer.errors import InputError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def thread_count(threads: int | None) -> int:
    """The number of threads to use; `None` means every core that this process may run on."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number, 1 or more, not {threads!r}.")
    return int(threads)


def thread_map(work: Callable[[Task], Outcome], tasks: Sequence[Task], threads: int | None = None) -> Iterator[Outcome]:
    """Yield `work(task)` in order. An error or Ctrl-C drops the tasks not yet begun."""
    workers = min(thread_count(threads), len(tasks))
    if workers <= 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(work, tasks)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
