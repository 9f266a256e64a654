"""Frames and arrays recognised by their attributes, so that none of their libraries is imported."""

import sys
from typing import Any


def offers(value: object, attribute: str) -> bool:
    """Whether its class has this attribute. The object is not asked, since pandas answers to its labels too."""
    return hasattr(type(value), attribute)


def is_pandas(value: object, class_name: str) -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], class_name))


def column_names(frame: Any) -> list[str] | None:
    """Of a Polars, pandas or Arrow table; None for anything else."""
    if offers(frame, "column_names"):  # Arrow's `columns` are the values.
        return list(frame.column_names)
    return list(map(str, frame.columns)) if offers(frame, "columns") else None
