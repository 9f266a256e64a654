"""The database sessions that a job has open."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

open_sessions: ContextVar[ExitStack | None] = ContextVar("sessions", default=None)


@contextmanager
def closing_sessions() -> Iterator[None]:
    """Around a job, or as its decorator: the sessions that it opens end with it, even if an error keeps them alive."""
    with ExitStack() as stack:
        stack.callback(open_sessions.reset, open_sessions.set(stack))
        yield
