"""The options that every table job takes. Importing this loads nothing heavy."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, TypedDict

Names = str | Iterable[str]


class Options(TypedDict, total=False):
    """Keywords of every table job. Those from `separator` on say how to read a file."""

    columns: Names | None
    exclude: Names | None
    categorical: Names | None
    missing: Literal["keep", "drop"]
    na_values: str | float | Iterable[str | float] | None
    threads: int | None
    layer: str | None
    labels: Any
    transpose: bool | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None
    skip_rows: int | None
    sheet: str | None
    date_order: str | None
    totals: bool | None
    not_missing: Names | None


def as_list(given: object) -> list:
    """None, one item or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def as_names(given: object) -> list[str]:
    """Column names as text, each once."""
    return list(dict.fromkeys(map(str, as_list(given))))


def unused(name: str, taken: Collection[str]) -> str:
    return unused(name + "_", taken) if name in taken else name
