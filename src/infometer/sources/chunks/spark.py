"""A Spark DataFrame. The executors count their own partitions, and one merged result comes back."""

import pickle
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from infometer.errors import InputError
from infometer.sources.checks import check_distinct_names
from infometer.sources.chunks.chunk import Chunk, Chunks, Partial
from infometer.sources.chunks.coding import RowsChanged

_CHUNK_VALUES = 1 << 22
_MOST_CHUNK_ROWS = 1 << 20
_RESULT_SCHEMA = "partition long, result binary"


def _chunks(names: list[str], partition: int, batches: Iterator[Any]) -> Iterator[Chunk]:
    """Spark's batches are too short to count well, so several make a chunk."""
    import pyarrow

    held, rows, start = [], 0, 0
    for batch in chain(batches, [None]):
        if batch is not None:
            held.append(batch)
            rows += batch.num_rows
        if rows and (batch is None or rows >= min(_CHUNK_VALUES // len(names), _MOST_CHUNK_ROWS)):
            columns = dict(zip(names, pyarrow.Table.from_batches(held).columns, strict=True))
            yield Chunk((partition, start), rows, partial(_read, columns))
            held, rows, start = [], 0, start + rows


def _read(columns: dict[str, Any], names: list[str]) -> list[pl.Series]:
    return [pl.Series(columns[name]).alias(name) for name in names]


def _merged(merge: Callable[..., Any], partials: Iterator[Any], partition: int) -> Iterator[Any]:
    """One row, or none if there is nothing to merge. Bad input is a result too, so that its message stays plain."""
    import pyarrow

    try:
        if (first := next(partials, None)) is None:
            return
        result = merge(chain([first], partials))
    except (InputError, RowsChanged) as error:
        result = error
    yield pyarrow.record_batch({"partition": [partition], "result": [pickle.dumps(result)]})


def _unpacked(packed: bytes) -> Any:
    result = pickle.loads(packed)
    if isinstance(result, Exception):
        raise result
    return result


def _on_partition(names: list[str], work: Callable[..., Any], merge: Callable[..., Any], batches: Any) -> Any:
    from pyspark import TaskContext

    partition = TaskContext.get().partitionId()
    return _merged(merge, map(work, _chunks(names, partition, batches)), partition)


def _on_results(merge: Callable[..., Any], batches: Any) -> Any:
    return _merged(merge, (_unpacked(cell.as_py()) for batch in batches for cell in batch["result"]), 0)


def _failure(error: Exception) -> Exception:
    if absent := re.search(r"No module named '(\w+)", str(error)):
        return InputError(
            f"Spark's executors cannot import {absent[1]}. Install infometer, with its spark extra, in their Python."
        )
    return error


class SparkChunks(Chunks):
    parse_text = True
    most_cells = 1 << 24
    if_changed = "Fix them first with `.localCheckpoint()`, or write the DataFrame out and read it back."

    def __init__(self, frame: Any) -> None:
        if frame.isStreaming:
            raise InputError("This DataFrame is a stream, which has no end. Pass one of its batches.")
        self.names = list(frame.columns)
        if not self.names:
            raise InputError("The table has no columns.")
        check_distinct_names(self.names)
        # Spark would read dots and backticks in a name as syntax, and ignore its case.
        self.aliases = {name: f"c{position}" for position, name in enumerate(self.names)}
        self.frame = frame.toDF(*self.aliases.values())

    def fold(
        self, names: list[str], work: Callable[[Chunk], Partial], merge: Callable[[Iterator[Partial]], Partial]
    ) -> Partial | None:
        from pyspark.errors import PythonException

        chosen = self.frame.select(*(self.aliases[name] for name in names))
        results = chosen.mapInArrow(partial(_on_partition, names, work, merge), _RESULT_SCHEMA)
        in_order = results.repartition(1).sortWithinPartitions("partition")
        try:
            rows = in_order.mapInArrow(partial(_on_results, merge), _RESULT_SCHEMA).collect()
        except PythonException as error:
            raise _failure(error) from None
        return _unpacked(rows[0]["result"]) if rows else None

    def whole(self, purpose: str) -> pl.DataFrame:
        raise InputError(
            f"{purpose} needs the rows themselves, and they are not fetched from Spark unasked. "
            "Pass a sample that fits in memory, such as `frame.sample(0.01, seed=0).toArrow()`."
        )
