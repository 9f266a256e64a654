"""Refuse what cannot fit before it is allocated: Polars ends the process when memory runs out."""

import os
from contextlib import suppress
from pathlib import Path

from infometer.errors import InputError

EXACT_IN_FLOAT64 = 1 << 53
MOST_COLUMNS = 1 << 24
MOST_FILE_COLUMNS = 1 << 21
# What a column costs however few its rows: a name and a row of the result, or a Polars series as well.
_COLUMN_BYTES, _FILE_COLUMN_BYTES = 500, 3500
_ALWAYS_FITS = 1 << 26


def memory_bytes() -> float:
    """The most that this process could hold: the machine's memory, or a lower cap on its container or itself."""
    caps = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        caps.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        caps.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(ImportError):
        import resource

        caps += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(cap for cap in caps if cap > 0)


def check_memory(needed: float, what: str, remedy: str) -> None:
    """`needed` is the least number of bytes that `what` takes."""
    if needed > _ALWAYS_FITS and needed > (limit := memory_bytes()):
        raise InputError(
            f"{what} would take at least {needed / 2**30:,.1f} GiB, "
            f"and the limit of memory here is {limit / 2**30:,.1f} GiB. {remedy}"
        )


def check_columns(columns: int, *, in_file: bool = False) -> None:
    most, each = (MOST_FILE_COLUMNS, _FILE_COLUMN_BYTES) if in_file else (MOST_COLUMNS, _COLUMN_BYTES)
    remedy = "Split it by columns, or transpose it if these are its rows."
    if columns > most:
        raise InputError(f"The table has {columns:,} columns, past the limit of {most:,}. {remedy}")
    check_memory(columns * each, f"A table of {columns:,} columns", remedy)
