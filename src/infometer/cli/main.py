"""The `infometer` command."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from infometer import __version__
from infometer.errors import InputError

_FAILED, _BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141
_SHOW_TRACEBACK = "INFOMETER_TRACEBACK"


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


def _report(error: BaseException) -> None:
    """One line for what nothing else has explained."""
    from infometer.cli.output import say

    if os.environ.get(_SHOW_TRACEBACK):
        sys.excepthook(type(error), error, error.__traceback__)
    elif isinstance(error, OSError):  # Such as a full disk.
        say(f"Error: {error}.")
    else:
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        say(f"Error: infometer failed unexpectedly ({cause}). To see where, set {_SHOW_TRACEBACK}=1.")


def main() -> None:
    # Collecting garbage among freshly imported modules is a tenth of a short run.
    gc.set_threshold(500_000)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        status = _PIPE_CLOSED
    except SystemExit:
        raise
    except BaseException as error:  # A panic in Polars is no Exception.
        status = _FAILED
        with suppress(OSError):
            _report(error)
    with suppress(OSError):
        sys.stderr.flush()
    # Neither wait for worker threads nor spend a fifth of a second taking modules apart.
    os._exit(status)
