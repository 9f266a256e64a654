"""Clusters, and the evidence for a family, in words."""

from typing import Any

import polars as pl

from infometer.render.view import Bar, Section, View, counted, percent

_CLEAR_LEAD = 10


def defined_by(row: dict[str, Any], most: int | None = None) -> str:
    pairs = list(zip(row["defining_columns"], row["directions"], strict=True))[:most]
    return ", ".join(name if way == "differs" else f"{name} ({way})" for name, way in pairs)


def verdict(evidence: pl.DataFrame) -> str:
    """Why the first family was chosen."""
    best, *others = evidence.rows(named=True)
    if best["bic"] is None:
        return f"Family: {best['family']}, because {best['note']}."
    name = f"{best['family']} ({best['note']})" if best["note"] else best["family"]
    if not others or others[0]["bic"] is None:
        return f"Family: {name}, the only one that the values allow."
    lead = others[0]["bic_above_best"]
    narrowly = "narrowly " * (lead < _CLEAR_LEAD)
    return f"Family: {name}, {narrowly}ahead of the next ({others[0]['family']}) by {lead:,.0f} in BIC."


def heading(table: pl.DataFrame, divergence: str, scaled: bool, explained: float, stability: float | None) -> list[str]:
    steady = "" if stability is None else f"; other starts agree at {stability:.2f} (adjusted Rand index)"
    rows = counted(int(table["size"].sum()), "row")
    return [
        f"{counted(table.height, 'cluster')} of {rows}, by {divergence}{' on scaled columns' * scaled}",
        f"{percent(explained)} of the variation lies between clusters{steady}",
    ]


def view(table: pl.DataFrame, title: list[str], evidence: pl.DataFrame | None, chosen: bool, top: int) -> View:
    def line(row: dict[str, Any]) -> list[str | Bar]:
        length, steady = row["share"] / table["share"][0], "" if row["stability"] is None else f"{row['stability']:.2f}"
        return [str(row["cluster"]), Bar(length, length), f"{row['size']:,}", steady, defined_by(row)]

    name = "Largest first" + f", the first {top} shown" * (table.height > top)
    footer = [] if evidence is None else [verdict(evidence)]
    footer += ["The number of clusters was chosen by BIC; give k to set it."] * chosen
    footer.append("stability: a cluster's overlap with its best match in the other starts; 1 is the same rows.")
    rows = [line(row) for row in table.head(top).iter_rows(named=True)]
    return View(title, ["cluster", "", "size", "stability", "defining columns"], {2, 3}, [Section(name, rows)], footer)


def evidence_view(evidence: pl.DataFrame) -> View:
    def line(row: dict[str, Any]) -> list[str | Bar]:
        fitted = row["bic"] is not None
        fit = [str(row["clusters"]), f"{row['log_likelihood']:,.3f}", f"{row['bic_above_best']:,.0f}"] if fitted else []
        return [row["family"], row["divergence"], *(fit or [""] * 3), row["note"]]

    return View(
        [f"Suggested divergence: {evidence['divergence'][0]}", verdict(evidence)],
        ["family", "divergence", "clusters", "log-likelihood", "BIC above best", "note"],
        {2, 3, 4},
        [Section("Best first", [line(row) for row in evidence.iter_rows(named=True)])],
        [f"log-likelihood: per row of a sample, in nats. A gap in BIC above {_CLEAR_LEAD} is strong evidence."],
    )
