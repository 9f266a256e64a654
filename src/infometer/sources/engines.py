"""Tables that are counted where they live."""

from typing import Any

from infometer.sources.source import Request, Source


def in_engine(data: Any, request: Request, *, may_stream: bool) -> Source | None:
    """None for a table that is to be loaded. With `may_stream`, `data` names files that could be streamed."""
    if hasattr(type(data), "open_source"):  # From `im.database`.
        return data.open_source(request)
    return None
