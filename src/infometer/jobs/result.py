"""What every job's result can do: print, convert, plot and save."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from infometer.render import export
from infometer.render.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROWS_SHOWN = 30


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    table: pl.DataFrame
    """The findings, best row first."""
    notes: list[str]
    """What was set aside or assumed about the table as a whole."""

    @abstractmethod
    def view(self, top: int = ROWS_SHOWN) -> View:
        """The leading rows, worded for people."""

    @abstractmethod
    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        """Draw the leading rows on `ax`, or on a new Matplotlib figure, and return the figure."""

    def facts(self) -> dict[str, Any]:
        """What JSON holds beside the rows and the notes."""
        return {}

    def to_pandas(self) -> Any:
        try:
            import pandas
        except ModuleNotFoundError:
            raise ModuleNotFoundError("to_pandas needs pandas: pip install pandas", name="pandas") from None

        return pandas.DataFrame(
            {column.name: column.to_numpy() if column.dtype.is_numeric() else column.to_list() for column in self.table}
        )

    def to_csv(self, separator: str = ",") -> str:
        return export.csv_text(self.table, separator)

    def to_json(self) -> str:
        """An object whose `rows` is the table. An infinite number is written as null."""
        return export.json_text(self.table, {**self.facts(), "notes": self.notes})

    def save(self, path: str | os.PathLike[str], top: int = ROWS_SHOWN) -> None:
        """Write the table as .csv, .tsv, .json or .parquet, or the plot as .png, .svg or .pdf."""
        suffix = export.checked_suffix(path, export.TABLE_SUFFIXES + export.PLOT_SUFFIXES)
        with export.whole_file(path) as file:
            if suffix in export.PLOT_SUFFIXES:
                export.write_figure(self.plot(top=top), file, suffix)
            elif suffix == ".parquet":
                self.table.write_parquet(file)
            else:
                file.write((self.to_json() if suffix == ".json" else self.to_csv(",\t"[suffix == ".tsv"])).encode())

    def __repr__(self) -> str:
        from infometer.render.terminal import as_text

        return as_text(self.view(), self.notes)

    def _repr_html_(self) -> str:
        from infometer.render.notebook import as_html

        return as_html(self.view(), self.notes)
