"""Text that is really numbers or dates, judged from a column's summary as it would be from its rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from infometer.sources import cleaning
from infometer.sources.chunks.summaries import LevelSummary
from infometer.sources.files.column_types import assign_types
from infometer.sources.files.options import ReadOptions
from infometer.sources.values import Levels

_ROWS_JUDGED = 1 << 18
Parser = Callable[[pl.Series], pl.Series]


def _looked_up(labels: pl.Series, values: pl.Series, text: pl.Series) -> pl.Series:
    return text.replace_strict(labels, values, default=None, return_dtype=values.dtype)


def _plain_numbers(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().cast(pl.Float64, strict=False)


def _plain_moments(text: pl.Series) -> pl.Series:
    plain = text.str.strip_chars().str.replace("T", " ", literal=True).str.strip_suffix("Z")
    return plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)


def parser_for(name: str, summary: LevelSummary, reading: ReadOptions, notes: list[str]) -> Parser | None:
    """None for text that stays text."""
    levels = summary.levels.sort(pl.col("label").hash())
    labels, counts = levels["label"], levels["count"].to_numpy()
    copies = np.ceil(counts * min(1.0, _ROWS_JUDGED / max(summary.present, 1))).astype(np.int64)
    judged, found = Levels(np.repeat(np.arange(len(labels)), copies), labels, is_text=True), list[str]()
    if cleaning.retyped(name, judged, reading, found) is judged:
        return None
    typed = assign_types(judged.text().alias(name).to_frame(), reading, None, set(), []).to_series()
    values = typed.gather(np.cumsum(copies) - 1)
    if summary.is_exact:
        notes += found
        return partial(_looked_up, labels, values)
    plain = _plain_moments if values.dtype.is_temporal() else _plain_numbers
    if plain(labels).equals(values):
        notes.append(found[0])
        return plain
    notes.append(f"{name!r} looks like numbers or dates, but is stored as text and was counted so. Cast it first.")
    return None
