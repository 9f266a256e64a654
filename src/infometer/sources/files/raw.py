"""One file's table before its text is given types."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import polars as pl

from infometer.options import unused


@dataclass(frozen=True)
class RawTable:
    frame: pl.DataFrame
    """Columns whose type is already certain have it; the rest are text."""
    header: list[str] | None = None
    """For a grid of cells, the header as written. Formats that name their fields have none."""
    separator: str | None = None
    decimal: str | None = None
    """The decimal mark that the typed columns prove."""
    as_text: Callable[[list[str]], pl.DataFrame] | None = None
    """Reads typed columns again, as they were written."""
    notes: list[str] = field(default_factory=list)

    def with_text(self, wanted: Collection[str]) -> pl.DataFrame:
        """The frame, with those of the wanted columns that it has as text."""
        schema = self.frame.schema if wanted else {}
        names = [name for name, dtype in schema.items() if name in wanted and dtype != pl.String]
        if not names:
            return self.frame
        if self.as_text is None:
            return self.frame.with_columns(positions(self.frame.columns, names).cast(pl.String))
        return self.frame.with_columns(self.as_text(names))


def usable_name(name: str) -> str:
    """Polars takes a name such as "^a$" for a pattern, even on a lone column."""
    return name + "_" if name.startswith("^") and name.endswith("$") else name


def scan_parquet(source: str | bytes) -> pl.LazyFrame:
    """One file, with usable names."""
    scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    names, renamed = scan.collect_schema(), {}
    for position, name in enumerate(names):
        if (usable := usable_name(name) or f"x{position}") != name:
            renamed[name] = unused(usable, names)
    return scan.rename(renamed) if renamed else scan


def positions(all_names: list[str], names: list[str]) -> pl.Expr:
    """Select columns by position: Polars would take the name "*" for all of them."""
    index = {name: position for position, name in enumerate(all_names)}
    return pl.nth([index[name] for name in names])
