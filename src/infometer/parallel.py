"""Threads for kernels that release the GIL.

A pool lives for one call, so the library is safe under `fork` and from several threads at once,
which Numba's own thread pool is not.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from numbers import Integral
from threading import Lock, Thread
from typing import Any, TypeVar

from infometer.errors import InputError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_FOR_TRIAL = 1.0
_FORKED_WITHOUT_EXEC = 0x40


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
        pending = deque(pool.submit(work, task) for task in tasks)
        while pending:
            # Polars's signal handler resumes an endless wait, which would leave Ctrl-C unheard.
            while not pending[0].done():
                wait([pending[0]], _SECONDS_BETWEEN_LOOKS)
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Crew:
    """Threads that stay for many short rounds of work, in which the caller takes a share."""

    def __init__(self, threads: int | None) -> None:
        self.size = thread_count(threads)
        self._pool = ThreadPoolExecutor(max(self.size - 1, 1))  # Its threads end when it is collected.

    def run(self, work: Callable[[Task], object], tasks: Sequence[Task]) -> None:
        others = [self._pool.submit(work, task) for task in tasks[1:]]
        for task in tasks[:1]:
            work(task)
        for other in others:
            other.result()


class _BlasTurns:
    def __init__(self) -> None:
        self._controller: Any = None
        self._lock, self._users = Lock(), 0

    @contextmanager
    def single(self) -> Iterator[None]:
        from threadpoolctl import ThreadpoolController

        with self._lock:
            self._controller = self._controller or ThreadpoolController()
            if not self._users:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


_blas = _BlasTurns()


def single_blas_thread() -> AbstractContextManager[None]:
    """Hold BLAS to one thread while any caller is at work, since our own threads already fill the cores."""
    return _blas.single()


class ForkedError(InputError):
    @classmethod
    def because(cls, cause: object) -> "ForkedError":
        return cls(
            "This process was forked from one that had used Polars, which hangs there, and this call cannot be "
            f'moved to another ({cause}). Start workers with multiprocessing.get_context("spawn") or with joblib, '
            "or use threads."
        )


def _is_forked() -> bool:
    """Linux knows even of a fork that came before this module was imported."""
    try:
        with open("/proc/self/stat", "rb") as status:
            return bool(int(status.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    except OSError:
        return False


def _try_polars() -> None:
    import polars as pl

    pl.read_csv(b"a\n2\n1\n").sort("a")  # This needs each of its pools of threads.


class _PolarsThreads:
    """Polars's threads do not survive `fork`. If the parent had started them, a query waits for ever."""

    def __init__(self, forked: bool) -> None:
        self._lock = Lock()
        self._trial = Thread(target=_try_polars, daemon=True) if forked else None

    def are_lost(self) -> bool:
        """Polars does not say whether its threads were started, so a forked process tries a query, once."""
        if self._trial is None:
            return False
        with self._lock:
            if self._trial.ident is None:
                import_module("polars")
                self._trial.start()
                self._trial.join(_SECONDS_FOR_TRIAL)
        return self._trial.is_alive()

    def needed(self) -> None:
        if self.are_lost():
            raise ForkedError.because("it did not come through one of infometer's own functions")


polars_threads = _PolarsThreads(_is_forked())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _PolarsThreads.__init__(polars_threads, forked=True))
