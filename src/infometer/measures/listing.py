"""A joint distribution listed one outcome to a row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from infometer.measures.joint import Joint
from infometer.measures.variables import Variables

if TYPE_CHECKING:
    import polars as pl

_ROWS_SHOWN = 12
_VARIABLES_SHOWN = 8
_LABEL_WIDTH = 24


def as_frame(joint: Joint, variables: Variables) -> pl.DataFrame:
    """A column of labels for each variable, then `probability` (with underscores added if that is taken)."""
    import polars as pl

    def series(name: str, labels: Sequence[Any]) -> pl.Series:
        with suppress(TypeError, ValueError, OverflowError):
            column = pl.Series(name, list(labels), strict=False)
            if column.dtype != pl.Object and column.null_count() == labels.count(None):
                return column
        return pl.Series(name, [None if label is None else str(label) for label in labels])

    last = "probability"
    while last in variables.names:
        last += "_"
    columns = zip(variables.names, variables.labels, joint.codes, strict=True)
    outcomes = [series(name, labels).gather(codes) for name, labels, codes in columns]
    return pl.DataFrame([*outcomes, pl.Series(last, joint.probabilities)])


def as_text(joint: Joint, variables: Variables) -> str:
    """A summary line and the outcomes that occur, or the likeliest of them if there are many."""
    cells = len(joint.probabilities)
    shown = np.arange(cells)
    if cells > _ROWS_SHOWN:
        shown = np.argsort(-joint.probabilities, kind="stable")[:_ROWS_SHOWN]
    axes = range(min(len(joint.shape), _VARIABLES_SHOWN))
    columns = [
        [variables.names[axis], *(str(variables.labels[axis][code]) for code in joint.codes[axis][shown])]
        for axis in axes
    ]
    sizes = [f"{variables.names[axis]} ({joint.shape[axis]:,})" for axis in axes]
    if len(axes) < len(joint.shape):
        columns.append(["..."] * (len(shown) + 1))
        sizes.append(f"{len(joint.shape) - len(axes):,} more")
    columns.append(["probability", *(f"{probability:.4g}" for probability in joint.probabilities[shown])])
    lines = [f"Distribution of {', '.join(sizes)}"]
    lines += ["  ".join(row).rstrip() for row in zip(*map(_padded, columns), strict=True)]
    if cells > len(shown):
        rest = math.fsum(np.delete(joint.probabilities, shown))
        lines.append(f"... and {cells - len(shown):,} more outcomes, with probability {rest:.4g} in all")
    return "\n".join(lines)


def _padded(texts: list[str]) -> list[str]:
    texts = [text if len(text) <= _LABEL_WIDTH else text[: _LABEL_WIDTH - 3] + "..." for text in texts]
    width = max(map(len, texts))
    return [text.ljust(width) for text in texts]
