"""A progress bar that appears only when a run turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 1.0


def tracked(items: Iterable[Item], total: int, label: str, size: Callable[[Item], int] = lambda _: 1) -> Iterator[Item]:
    """Pass `items` through, counting each as `size` towards `total`. Shown on a terminal or in a notebook."""
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    begun, done, remaining = time.monotonic(), 0, iter(items)
    for item in remaining:
        yield item
        done += size(item)
        if watched and done < total and time.monotonic() - begun > _QUIET_SECONDS:
            break
    else:
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total, completed=done)
        for item in remaining:
            yield item
            progress.advance(task, size(item))
