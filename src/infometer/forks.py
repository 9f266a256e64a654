"""Calls from a forked worker in which Polars would hang. They run in a fresh process that the worker keeps."""

import io
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from threading import Lock
from types import FunctionType
from typing import Any, TypeVar, cast

from infometer.parallel import ForkedError, polars_threads

Function = TypeVar("Function", bound=Callable[..., Any])

_START = "import sys; sys.path[:] = sys.argv[2:]; from infometer.forks import serve; serve(int(sys.argv[1]))"


class _CallPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(value).__mro__}
        # Pickling a query is itself a query, and a copy of the axes is not where the caller wants the plot.
        if kinds & {("polars", "LazyFrame"), ("matplotlib", "Axes")}:
            raise pickle.PicklingError(f"{type(value).__name__} cannot be sent")
        return NotImplemented


class _StandIn:
    """A fresh interpreter, which ends when its worker does. A pool's workers may not start a `multiprocessing` one."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._process: Any = None

    def _start(self) -> None:
        import subprocess
        from multiprocessing import Pipe

        self._connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])

    def call(self, function: Callable[..., Any], arguments: tuple, keywords: dict[str, Any]) -> Any:
        request = io.BytesIO()
        try:
            _CallPickler(request, pickle.HIGHEST_PROTOCOL).dump((os.getcwd(), function, arguments, keywords))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise ForkedError.because(error) from None
        with self._lock:
            if self._process is None:
                self._start()
            try:
                self._connection.send_bytes(request.getbuffer())
                succeeded, outcome = self._connection.recv()
            except BaseException as error:  # Its late answer must not be taken for that of the next call.
                process, self._process = self._process, None
                process.kill()
                status = process.wait()
                if isinstance(error, EOFError | ConnectionError):
                    raise ChildProcessError(f"The process that ran this call ended with status {status}.") from None
                raise
        if not succeeded:
            raise outcome
        return outcome


def _answer(request: bytes) -> bytes:
    try:
        try:
            folder, function, arguments, keywords = pickle.loads(request)
        except (AttributeError, ImportError) as error:  # Defined in the caller's script.
            raise ForkedError.because(error) from None
        os.chdir(folder)
        return pickle.dumps((True, function(*arguments, **keywords)), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps((False, error))


def serve(descriptor: int) -> None:
    from multiprocessing.connection import Connection

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The worker hears Ctrl-C, and ends this process.
    with Connection(descriptor) as connection, suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(_answer(connection.recv_bytes()))


_stand_in = _StandIn()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _StandIn.__init__(_stand_in))


def fork_safe(function: Function, *, always_uses_polars: bool = True) -> Function:
    """The function, working in a forked worker too. What is returned must be found under its own name."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        uses_polars = always_uses_polars or any(type(each).__module__.startswith("polars.") for each in given)
        if uses_polars and polars_threads.are_lost():
            return _stand_in.call(call, arguments, keywords)
        return function(*arguments, **keywords)

    return cast(Function, call)


def fork_safe_methods(kind: type) -> None:
    """Apply `fork_safe` to the methods that a class itself defines. None of them may change its object."""
    for name, method in list(vars(kind).items()):
        if isinstance(method, FunctionType) and (name == "__repr__" or not name.startswith("__")):
            setattr(kind, name, fork_safe(method))
