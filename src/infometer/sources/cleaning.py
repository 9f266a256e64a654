"""What `na_values` and `categorical` do to a column in memory, and text that is really numbers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from infometer.sources.files.options import ReadOptions
from infometer.sources.values import FEW_LEVELS, Column, Levels, Numbers, from_series

_LABELS_GLANCED = 20


def numeric_codes(na_values: tuple[str, ...]) -> list[float]:
    codes = []
    for spelling in na_values:
        with suppress(ValueError):
            codes.append(float(spelling))
    return codes


def without_codes(values: np.ndarray, codes: list[float]) -> np.ndarray:
    """The numbers with NaN in place of each missing-value code."""
    for code in codes:
        if (found := values == code).any():
            values = np.where(found, np.nan, values)
    return values


def without_labels(levels: Levels, na_values: tuple[str, ...]) -> Levels:
    """Blank labels, and those named, become missing."""
    if not na_values and len(levels.labels) <= FEW_LEVELS and all(map(str.strip, levels.labels.to_list())):
        return levels  # The queries would cost more than counting a short column.
    labels = levels.labels.str.strip_chars()
    missing = (labels.is_in(["", *na_values]) if na_values else labels == "").to_numpy()
    if codes := numeric_codes(na_values):
        missing = missing | np.isin(labels.cast(pl.Float64, strict=False).to_numpy(), codes)
    if not missing.any():
        return levels
    return replace(levels, codes=np.append(np.where(missing, -1, np.arange(len(missing))), -1)[levels.codes])


def as_levels(numbers: Numbers) -> Levels:
    distinct, codes = np.unique(numbers.exact, return_inverse=True)
    if (missing := np.isnan(numbers.values)).any():
        distinct, codes = distinct[~np.isnan(distinct)], np.where(missing, -1, codes)
    if numbers.time_type is not None:
        times = distinct.astype(np.int64).astype(numbers.time_type)
        return Levels(codes, pl.Series(list(map(str, times)), dtype=pl.String))
    return Levels(codes, pl.Series(distinct).cast(pl.String).str.strip_suffix(".0"))


def retyped(name: str, levels: Levels, reading: ReadOptions, notes: list[str]) -> Column:
    """Text that a file reader should have parsed, as numbers or dates.

    A blank cell is enough to make pandas keep a column of prices as text. Text made of digits
    alone stays text: no reader leaves that behind, so someone meant it as categories.
    """
    glanced = [label.strip(" -+$€£.")[:1] for label in levels.labels.head(_LABELS_GLANCED).to_list()]
    if 2 * sum(map(str.isdigit, glanced)) <= len(glanced) or levels.labels.str.contains(r"^-?\d+$").all():
        return levels
    from infometer.sources.files.column_types import assign_types

    text = levels.text().alias(name)
    found: list[str] = []
    typed = assign_types(text.to_frame(), reading, None, set(), found).to_series()
    if typed.dtype == pl.String:
        return levels
    notes += [
        f"{name!r} is stored as text, and was read as {'dates' if typed.dtype.is_temporal() else 'numbers'}.",
        *found,
    ]
    return from_series(typed)
