"""The `infometer` command."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from infometer import __version__
from infometer.errors import InputError

_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    from cyclopts import App, CycloptsError, Parameter

    from infometer.cli import catalogue, cluster, compare, sql, tables
    from infometer.cli.output import say

    app = App(
        name="infometer",
        help="Measure information in data.",
        version=__version__,
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for command in (
        tables.rank,
        tables.select,
        tables.associations,
        tables.report,
        compare.compare,
        cluster.cluster,
        catalogue.divergence,
        catalogue.measures,
        sql.sql,
    ):
        app.command(command)
    try:
        return app(list(arguments), exit_on_error=False, print_error=False) or 0
    except (InputError, CycloptsError) as error:
        say(f"Error: {error}")
    except MemoryError:
        say("Error: There is not enough memory for this table. Choose fewer columns with --columns.")
    return _BAD_INPUT


def main() -> None:
    # Collecting garbage among freshly imported modules is a tenth of a short run.
    gc.set_threshold(500_000)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        status = _PIPE_CLOSED
    with suppress(OSError):
        sys.stderr.flush()
    # Neither wait for worker threads nor spend a fifth of a second taking modules apart.
    os._exit(status)
