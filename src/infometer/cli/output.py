"""Results go to standard output and to files; notes and errors go to standard error."""

import os
import sys
from collections.abc import Callable, Sequence
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING

from infometer.cli.options import OutputOptions
from infometer.errors import InputError
from infometer.render.view import printable

if TYPE_CHECKING:
    from infometer.jobs.result import Result


def say(message: str) -> None:
    print(printable(" ".join(message.splitlines())), file=sys.stderr)


def check_destination(path: str, suffixes: tuple[str, ...], inputs: Sequence[str]) -> None:
    from infometer.render.export import checked_suffix

    try:
        checked_suffix(path, suffixes)
        is_folder = Path(path).expanduser().resolve().is_dir()
    except (OSError, RuntimeError) as error:  # Too long a name, an unknown ~user, or a loop of links.
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot write {path!r}: {cause}. Save to another name.") from None
    if is_folder:
        raise InputError(f"Cannot write {path!r}: it is a folder. Save to another name.")
    read = [found for pattern in inputs for found in (pattern, *glob(pattern)) if os.path.exists(found)]
    if os.path.exists(path) and any(os.path.samefile(path, found) for found in read):
        raise InputError(f"{path!r} is also read as input. Save to another name.")


def deliver(job: Callable[[], "Result"], inputs: Sequence[str], options: OutputOptions | None) -> "Result":
    """Run a job and hand out its result, having first made sure that the files can be written."""
    from infometer.render.export import PLOT_SUFFIXES, TABLE_SUFFIXES

    options = options or OutputOptions()
    files = {options.output: TABLE_SUFFIXES + PLOT_SUFFIXES, options.plot: PLOT_SUFFIXES}
    for path, suffixes in files.items():
        if path is not None:
            check_destination(path, suffixes, inputs)
    result = job()
    for path in filter(None, files):
        result.save(path, options.top)
    if options.format == "table":
        from rich.console import Console

        from infometer.render.terminal import show

        show(result.view(options.top), Console(width=None if sys.stdout.isatty() else 160))
    else:
        sys.stdout.buffer.write((result.to_csv() if options.format == "csv" else result.to_json()).encode())
    sys.stdout.flush()
    for note in result.notes:
        say(f"Note: {note}")
    return result
