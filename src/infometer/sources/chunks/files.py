"""Parquet files, read a slice of rows and a few columns at a time."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import polars as pl

from infometer.errors import InputError
from infometer.limits import memory_bytes
from infometer.sources.chunks.chunk import Chunk, Chunks, Partial
from infometer.sources.files.parts import Parts

# The usual size of a row group is this or less, so few are read twice.
CHUNK_ROWS = 1 << 20
_MOST_THREADS = 8
_LOADED_BYTES_PER_VALUE = 12


def _worked(work: Callable[[Chunk], Partial], chunks: list[Chunk], threads: int) -> Iterator[Partial]:
    """In order. Unlike `thread_map` this stays few chunks ahead, so that results cannot pile up."""
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Partial]]()
    try:
        for chunk in chunks:
            pending.append(pool.submit(work, chunk))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class FileChunks(Chunks):
    if_changed = "Wait until the file has been written, and run again."
    rows: int

    def __init__(self, parts: Parts, threads: int) -> None:
        self.parts, self.threads = parts, min(threads, _MOST_THREADS)
        self.names, self.rows = list(parts.schema), sum(part.rows for part in parts.members)

    def fold(
        self, names: list[str], work: Callable[[Chunk], Partial], merge: Callable[[Iterator[Partial]], Partial]
    ) -> Partial:
        chunks = [
            Chunk(
                (number, start), min(CHUNK_ROWS, part.rows - start), partial(self.parts.read, part, start, CHUNK_ROWS)
            )
            for number, part in enumerate(self.parts.members)
            for start in range(0, part.rows, CHUNK_ROWS)
        ]
        try:
            return merge(_worked(work, chunks, self.threads))
        finally:
            if any(part.has_changed() for part in self.parts.members):
                raise InputError(f"The file changed while it was being read. {self.if_changed}")

    def whole(self, purpose: str) -> pl.DataFrame:
        if (needed := self.rows * len(self.names) * _LOADED_BYTES_PER_VALUE) > memory_bytes():
            raise InputError(
                f"{purpose} needs the rows themselves, and {self.rows:,} rows by {len(self.names):,} columns would "
                f"take about {needed / 2**30:,.1f} GiB, more than there is. Load a sample, or fewer columns."
            )
        return pl.concat(pl.DataFrame(self.parts.read(part, 0, part.rows, self.names)) for part in self.parts.members)
