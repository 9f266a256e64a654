"""A large table on disk, as Parquet files from which any rows and columns can be read."""

import os
from dataclasses import dataclass, field

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.body import POLARS_FAILURES
from infometer.sources.files.content import damaged
from infometer.sources.files.raw import positions, scan_parquet


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


class Part:
    """One Parquet file."""

    def __init__(self, path: str) -> None:
        self.path, self._stamp = path, _stamp(path)
        self.scan = scan_parquet(path)
        self.schema = self.scan.collect_schema()
        self.rows: int = self.scan.select(pl.len()).collect().item()

    def has_changed(self) -> bool:
        return _stamp(self.path) != self._stamp

    def read(self, names: list[str], start: int = 0, rows: int | None = None) -> pl.DataFrame:
        try:
            return self.scan.select(positions(list(self.schema), names)).slice(start, rows).collect()
        except POLARS_FAILURES as error:
            raise InputError(f"{self.path}: {damaged('Parquet', error)}") from None


@dataclass(frozen=True)
class Parts:
    members: list[Part]
    schema: dict[str, pl.DataType]
    """The types that the files' columns have together."""
    missing: dict[str, list[str]] = field(default_factory=dict)
    """For text columns, the spellings to read as missing."""
    folder: object = None
    """A temporary folder, which lasts as long as this does."""

    def read(self, part: Part, start: int, rows: int, names: list[str]) -> list[pl.Series]:
        columns = [column.cast(self.schema[column.name]) for column in part.read(names, start, rows)]
        return [
            column.set(column.is_in(absent).fill_null(False), None)
            if (absent := self.missing.get(column.name))
            else column
            for column in columns
        ]
