"""Which sources can add up their rows by cluster."""

from infometer.sources.chunks.source import ChunkSource
from infometer.sources.databases.source import DatabaseSource
from infometer.sources.source import Source
from infometer.sources.sums.in_chunks import ChunkSummer
from infometer.sources.sums.in_database import DatabaseSummer
from infometer.sources.sums.rule import Summer


def summer_of(source: Source) -> Summer | None:
    if isinstance(source, ChunkSource):
        return ChunkSummer(source)
    return DatabaseSummer(source) if isinstance(source, DatabaseSource) else None
