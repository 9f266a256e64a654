"""Which sources can add up their rows by cluster."""

from typing import Any

from infometer.sources.chunks.source import ChunkSource
from infometer.sources.databases.connection import Database
from infometer.sources.source import Source
from infometer.sources.sums.in_chunks import ChunkSummer
from infometer.sources.sums.in_database import DatabaseSummer
from infometer.sources.sums.rule import Summer


def summer_of(source: Source, data: Any, na_values: tuple[str, ...], weights: str | None) -> Summer | None:
    """`source` was opened from `data`."""
    if isinstance(source, ChunkSource):
        return ChunkSummer(source)
    if isinstance(data, Database):
        return DatabaseSummer(getattr(source, "session", None) or data.session(), na_values, weights)
    return None
