"""A comparison in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from infometer.estimators.significance import LEVEL
from infometer.render.view import Bar, Section, View, bits, counted, listed, probability

MOST_BARS = 10
_UNCHANGED_SHOWN = 5


@dataclass(frozen=True)
class Panel:
    """One column's two sides, to be drawn: shares of the rows for some labels, or for the bins of a fine grid."""

    title: str
    change: str
    names: tuple[str, str]
    shares: np.ndarray
    labels: list[str] | None = None
    edges: np.ndarray | None = None
    time_type: np.dtype | None = None
    rows: int = 0
    """In the smaller side."""


def view(table: pl.DataFrame, subject: str, sizes: dict[str, int], measures: list[str], top: int) -> View:
    changed, steady = table.filter(pl.col("q_value") < LEVEL), table.filter(pl.col("q_value") >= LEVEL)
    by_slice = "slice" in table.columns and len(sizes) > 2
    shown = changed.head(top)
    quiet = steady.head(max(top - shown.height, min(top, _UNCHANGED_SHOWN)))
    widest = max([*shown["high_bits"], *quiet["high_bits"], 1e-9])

    def line(row: dict[str, Any]) -> list[str | Bar]:
        return [
            *([row["slice"]] if by_slice else []),
            row["column"],
            Bar(row["js_bits"] / widest, row["high_bits"] / widest),
            bits(row["js_bits"]),
            f"{bits(row['low_bits'])}–{bits(row['high_bits'])}",
            *("" if row[name] is None else f"{row[name]:.3g}" for name in measures),
            probability(row["q_value"]),
            row["change"] if row["q_value"] < LEVEL else "",
        ]

    def section(name: str, rows: pl.DataFrame, total: int, faint: bool = False) -> Section:
        size = counted(total, "comparison" if by_slice else "column")
        size += f", the first {rows.height} shown" if rows.height < total else ""
        return Section(f"{name}: {size}", [line(row) for row in rows.iter_rows(named=True)], faint)

    def named(rows: pl.DataFrame) -> str:
        names = pl.format("{} in {}", "column", "slice") if by_slice else pl.col("column")
        return listed(rows.select(names).to_series().to_list())

    sections = [section("Changed", shown, changed.height)]
    if steady.height:
        sections.append(section("No clear change", quiet, steady.height, faint=True))
    remarked = pl.concat([table.filter(pl.col("q_value").is_null()), steady.filter(pl.col("change") != "")])
    footer = [f"{named(rows)}: {why}" for (why,), rows in remarked.partition_by("change", as_dict=True).items()][:top]
    noted = table.filter(pl.col("note") != "").unique(["column", "note"], maintain_order=True)
    for (note,), rows in noted.partition_by("note", as_dict=True).items():
        why = "identifier; values that do not repeat are not compared" if note == "identifier" else note
        footer.append(f"{listed(rows['column'].to_list())}: {why}")
    footer += [""] * bool(footer) + [
        "bits: the Jensen-Shannon divergence, from 0 (alike) to 1 (no values in common).",
        f"q: the expected share of false alarms among changes this clear; below {LEVEL} is a change.",
    ]
    header = [*["slice"] * by_slice, "column", "", "bits", "95% interval", *measures, "q", "change"]
    heading = [f"What differs: {subject}", "Rows: " + listed([f"{name} {rows:,}" for name, rows in sizes.items()])]
    return View(heading, header, set(range(2 + by_slice, len(header) - 1)), sections, footer)
