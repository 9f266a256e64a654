"""The catalogue, and values of its measures, as people read them."""

from __future__ import annotations

import math
from itertools import groupby
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import polars as pl

from infometer.render.canvas import canvas, name_rows
from infometer.render.view import Section, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEGEND = "Δ = |p − q|, lo = min(p, q), hi = max(p, q), m = (p + q)/2, BC = Σ√(pq), and n is the number of cells."
_TEXT_WIDTH = 56
_FLAGS = {
    "f_divergence": "f-divergence",
    "bregman": "Bregman",
    "needs_probabilities": "sums to 1",
    "infinite_at_zero": "∞ at zeros",
    "logarithmic": "log",
}


def _name(row: dict[str, Any]) -> str:
    return ", ".join(filter(None, (row["name"], row["short_names"]))) + (
        f" ({row['parameter']})" * bool(row["parameter"])
    )


def _properties(row: dict[str, Any]) -> str:
    flags = [words for flag, words in _FLAGS.items() if row[flag]]
    return ", ".join([row["kind"], *([] if row["symmetric"] else ["asymmetric"]), *flags])


def _by_family(table: pl.DataFrame) -> Any:
    return groupby(table.iter_rows(named=True), lambda row: row["family"])


def _lines(row: dict[str, Any]) -> list[list[Any]]:
    """One fact to a line, so that a narrow terminal cuts no formula short."""
    family = row["exponential_family"] and f"exponential family: {row['exponential_family']}"
    remarks = [*wrap(_properties(row), _TEXT_WIDTH), *wrap(family or ""), *wrap(row["note"], _TEXT_WIDTH)]
    return [[_name(row), row["formula"]], *(["", f"  {remark}"] for remark in remarks)]


def catalogue_view(table: pl.DataFrame) -> View:
    sections = [Section(family, [line for row in rows for line in _lines(row)]) for family, rows in _by_family(table)]
    return View(["Measures, by family"], ["measure", "formula and properties"], set(), sections, [LEGEND])


def catalogue_page(table: pl.DataFrame) -> str:
    """The reference page, in Markdown."""
    lines = [
        "# Catalogue of measures",
        "",
        "Generated from the measures' records by `python -m tests.divergences.test_commands`.",
        "For usage, see [Divergences](divergences.md).",
        "",
        LEGEND,
        "A heading is also a name that asks for the whole family; so are `cha`, `f_divergences` and `all`.",
        "",
        "- *squared metric*: its square root is a metric.",
        "- *sums to 1*: other input is refused unless `normalize=True`.",
        "- *∞ at zeros*: one cell that is zero on one side only can make it infinite.",
        "- *log*: in nats, or in the unit that `base` sets.",
    ]
    for family, rows in _by_family(table):
        lines += ["", f"## {family}", "", "| Name | Formula | Properties | Values | Exponential family | Note |"]
        lines.append("|---" * 6 + "|")
        for row in rows:
            cells = [
                _name(row),
                row["formula"],
                _properties(row),
                row["domain"],
                row["exponential_family"],
                row["note"],
            ]
            lines.append(f"| {' | '.join(cell or '' for cell in cells)} |")
    return "\n".join([*lines, ""])


def _value(number: float) -> str:
    return "∞" if math.isinf(number) else f"{number:.6g}"


def values_view(table: pl.DataFrame, heading: str) -> View:
    rows: list[Any] = [
        [row["measure"], _value(row["value"]), row["unit"] or "", row["kind"], row["formula"]]
        for row in table.iter_rows(named=True)
    ]
    return View([heading], ["measure", "value", "unit", "kind", "formula"], {1}, [Section("", rows)], [LEGEND])


def plot_values(table: pl.DataFrame, ax: Axes | None) -> Figure:
    ax, figure = canvas(ax, 7, 1 + 0.32 * len(table))
    beyond = 1.2 * max([value for value in table["value"] if 0 < value < math.inf], default=1)
    bars = ax.barh(range(len(table)), [min(value, beyond) for value in table["value"]])
    for bar, infinite in zip(bars, table["is_infinite"], strict=True):
        if infinite:
            bar.set(fill=False, hatch="//", edgecolor="C0")
    labels = [f"{_value(value)} {unit or ''}" for value, unit in table.select("value", "unit").rows()]
    ax.bar_label(bars, labels, padding=4)
    ax.margins(x=0.25)
    name_rows(ax, table["measure"].to_list(), "Value, each on its own scale")
    return figure
