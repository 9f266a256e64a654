"""Tables that are counted where they live."""

from typing import Any

from infometer.sources.source import Request, Source


def _is_spark(data: object) -> bool:
    return any(
        kind.__module__.startswith("pyspark.sql") and kind.__name__ == "DataFrame" for kind in type(data).__mro__
    )


def in_engine(data: Any, request: Request, *, may_stream: bool) -> Source | None:
    """None for a table that is to be loaded. With `may_stream`, `data` names files that could be streamed."""
    if hasattr(type(data), "open_source"):  # From `im.database`.
        return data.open_source(request)
    if _is_spark(data):
        from infometer.sources.chunks.source import ChunkSource
        from infometer.sources.chunks.spark import SparkChunks

        return ChunkSource(SparkChunks(data), request)
    if may_stream:
        from infometer.sources.files.large import large_table

        if parts := large_table(data, request.reading, request.notes):
            from infometer.sources.chunks.files import FileChunks
            from infometer.sources.chunks.source import ChunkSource

            return ChunkSource(FileChunks(parts, request.threads), request)
    return None
