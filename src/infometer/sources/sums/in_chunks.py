"""Sums by cluster of a streamed file or a Spark DataFrame."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from infometer.sources.chunks.chunk import ChunkRows, as_floats
from infometer.sources.chunks.passes import RESULT, Found
from infometer.sources.chunks.source import ChunkSource
from infometer.sources.chunks.spark import SparkChunks
from infometer.sources.statements.spelling import SPELLINGS
from infometer.sources.sums.in_sql import label_expression, plain_readers
from infometer.sources.sums.rule import Rule, Sums
from infometer.sources.values import Levels


def _add_up(rule: Rule, rows: ChunkRows) -> Found:
    columns: dict[str, np.ndarray | Levels] = {
        name: values if isinstance(values, Levels) else as_floats(values) for name, values in rows.columns(rule.columns)
    }
    return {RESULT: rule.sums(columns.__getitem__, rows.weights)}


@dataclass(frozen=True)
class ChunkSummer:
    source: ChunkSource

    def sums(self, rule: Rule) -> Sums:
        return self.source.fold(rule.columns, partial(_add_up, rule))[RESULT]

    def label_sql(self, rule: Rule) -> str | None:
        if not isinstance(self.source.chunks, SparkChunks):
            return None
        return label_expression(rule, plain_readers(SPELLINGS["spark"], self.source.request.reading.na_values))
