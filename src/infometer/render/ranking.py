"""A ranking in words."""

from typing import Any

import polars as pl

from infometer.estimators.significance import LEVEL
from infometer.render.view import Bar, Section, View, bits, counted, listed, percent, probability

_FEWEST_PER_CLASS = 5
_NOISE_SHOWN = 5


def subject(target: str, given: list[str]) -> str:
    return f"{target}, beyond {listed(given)}" if given else target


def heading(target: str, given: list[str], rows: int, classes: int | None, target_bits: float | None) -> list[str]:
    about = (
        f"{counted(classes, 'class')}, {bits(target_bits)} bits to explain" if classes and target_bits else "numeric"
    )
    return [
        f"What each column tells about {subject(target, given)}",
        f"{counted(rows, 'row')}; target: {about}",
    ]


def row_name(row: dict[str, Any]) -> str:
    return f"{row['column']} ({row['direction']})" if row.get("direction") else row["column"]


def leading(table: pl.DataFrame, top: int) -> pl.DataFrame:
    """The first rows, of each class if there are classes."""
    if "class" not in table.columns:
        return table.head(top)
    each = max(top // max(table["class"].n_unique(), 1), min(top, _FEWEST_PER_CLASS))
    return table.filter(pl.int_range(pl.len()).over("class") < each)


def view(table: pl.DataFrame, set_aside: pl.Series, title: list[str], has_classes: bool, top: int) -> View:
    scored, aside = table.filter(~set_aside), table.filter(set_aside).unique("column", maintain_order=True)
    real, noise = scored.filter(pl.col("q_value") < LEVEL), scored.filter(pl.col("q_value") >= LEVEL)
    shown = leading(real, top)
    limits = [
        *scored["mi_bits"].head(1),
        *shown["mi_bits"],
        *shown["high_bits"],
        *noise["high_bits"].head(top),
    ]
    widest = max((limit for limit in limits if 0 < limit < float("inf")), default=1.0)

    def line(row: dict[str, Any]) -> list[str | Bar]:
        bar = Bar(row["mi_bits"] / widest, min(row["high_bits"] / widest, 1.0))
        interval = f"{bits(row['low_bits'])}–{bits(row['high_bits'])}"
        return [
            row_name(row),
            bar,
            bits(row["mi_bits"]),
            interval,
            percent(row["share"]),
            probability(row["q_value"]),
        ]

    def section(name: str, rows: pl.DataFrame, total: int, faint: bool = False) -> Section:
        size = counted(total, "column") + (f", the first {rows.height} shown" if rows.height < total else "")
        return Section(f"{name}: {size}", [line(row) for row in rows.iter_rows(named=True)], faint)

    if "class" in table.columns:
        markers = real.partition_by("class", as_dict=True)
        sections = []
        for name in table["class"].unique(maintain_order=True):
            total = len(markers.get((name,), ()))
            sections.append(section(f"{name}, against the rest", shown.filter(pl.col("class") == name), total))
    else:
        sections = [section("Informative", shown, real.height)]
        if noise.height:
            room = max(top - shown.height, min(top, _NOISE_SHOWN))
            sections.append(section("Cannot be told from noise", noise.head(room), noise.height, faint=True))

    footer = []
    for (why,), rows in aside.partition_by("note", as_dict=True).items():
        footer.append(f"Set aside ({why}): {listed(rows['column'].to_list())}")
    noted = scored.filter(pl.col("note") != "").unique("column", maintain_order=True)
    for (note,), rows in list(noted.partition_by("note", as_dict=True).items())[:top]:
        footer.append(f"{listed(rows['column'].to_list())}: {note}")
    if noted["note"].str.contains("missing-value code").any():
        footer.append("Such a code is scored as data. To read it as missing, use --na-values (na_values= in Python).")
    owner = "class" if "class" in table.columns else "target"
    whole = "uncertainty" if has_classes else "variation"
    footer += [""] * bool(footer) + [
        f"bits: how much the column tells; 0 is nothing. share: of the {owner}'s {whole}.",
        f"q: the expected share of false leads among columns this clear; below {LEVEL} is informative.",
    ]
    return View(title, ["column", "", "bits", "95% interval", "share", "q"], {2, 3, 4, 5}, sections, footer)
