"""The types that `assign_types` gives text columns, found a piece at a time where the pieces leave no doubt."""

from dataclasses import dataclass, field

import polars as pl

from infometer.sources.files.column_types import cleaned, read_booleans, with_missing
from infometer.sources.files.dates import best_reading
from infometer.sources.files.numbers import count_numbers, plain_kind
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.spellings import CURRENCY, missing_among_values

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_STARTS_AS_VALUE = rf"(?i)^(?:\W|{CURRENCY}|{_MONTH})*\d|^[-+]?inf"
_MANY_WORDS = 1000
_WORDS_KEPT = 1 << 16
# A column has the first of these types whose kinds include those of all its pieces.
_TYPES: list[tuple[set[str], pl.DataType]] = [
    (set(), pl.String()),
    ({"whole"}, pl.Int64()),
    ({"whole", "unproved", "point"}, pl.Float64()),
    ({"boolean"}, pl.Boolean()),
    ({"date"}, pl.Date()),
    ({"moment"}, pl.Datetime("us")),
    ({"words", "boolean"}, pl.String()),
]


def _values(text: pl.Series, options: ReadOptions) -> pl.Series:
    return text.set(text.is_in(list(missing_among_values(options))).fill_null(False), None)


def _kind(values: pl.Series, options: ReadOptions) -> str:
    """Of a piece's cells, none of them missing."""
    if kind := plain_kind(values):
        return kind
    distinct = values.unique()
    if read_booleans(distinct.to_frame()):
        return "boolean"
    if distinct.str.contains("^[0-9]{4}-").all() and not (dates := best_reading(distinct, options)).has_nulls():
        return "date" if dates.dtype == pl.Date else "moment"
    doubtful = values.filter(values.str.contains(_STARTS_AS_VALUE))
    parsed = max(count_numbers(doubtful), best_reading(doubtful, options).count()) if len(doubtful) else 0
    # Among many identifiers a few may happen to spell numbers.
    return (
        "words" if not parsed or (20 * parsed < len(values) and len(distinct) > parsed + _MANY_WORDS) else "irregular"
    )


@dataclass
class TextColumns:
    """What the pieces have shown about the columns that were read as text."""

    options: ReadOptions
    kinds: dict[str, set[str]] = field(default_factory=dict)
    words: dict[str, pl.Series] = field(default_factory=dict)
    """Some of each column's distinct cells, with all those that may mean missing."""

    def _cleaned(self, text: pl.DataFrame) -> pl.DataFrame:
        return cleaned(text, missing_among_values(self.options))[0] if text.height else text

    def see(self, piece: pl.DataFrame) -> None:
        for text in self._cleaned(piece):
            kinds, values = self.kinds.setdefault(text.name, set()), _values(text, self.options)
            if values.count() and "irregular" not in kinds and text.name not in self.options.text_columns:
                kinds.add(_kind(values.drop_nulls(), self.options))
            known = self.words.get(text.name, text.clear())
            is_text = kinds <= {"words", "boolean"} and len(known) < _WORDS_KEPT
            new = text if is_text else text.filter(values.is_null())
            self.words[text.name] = pl.concat([known, new.drop_nulls().unique()]).unique() + ""

    def type_of(self, name: str) -> pl.DataType | None:
        """None if only the whole column can tell."""
        kinds = self.kinds[name]
        dtype = next((dtype for allowed, dtype in _TYPES if kinds <= allowed), None)
        return None if dtype == pl.Float64 and "point" not in kinds else dtype

    def typed(self, piece: pl.DataFrame) -> list[pl.Series]:
        """Some of the columns that have a `type_of`. Text keeps the spellings that `missing` lists."""
        return [self._typed(text) for text in self._cleaned(piece)]

    def _typed(self, text: pl.Series) -> pl.Series:
        dtype, values = self.type_of(text.name), _values(text, self.options)
        assert dtype is not None
        if dtype == pl.String:
            return text
        if dtype.is_numeric() or not values.count():
            return values.cast(dtype) if values.count() else pl.Series(text.name, dtype=dtype).clear(len(text))
        return (
            read_booleans(values.to_frame())[text.name] if dtype == pl.Boolean else best_reading(values, self.options)
        )

    def missing(self, notes: list[str]) -> dict[str, list[str]]:
        """For the columns that stay text, the spellings that mean missing."""
        words = [column for name, column in self.words.items() if self.type_of(name) == pl.String]
        if not (height := max(map(len, words), default=0)):
            return {}
        padded = pl.DataFrame([column.extend_constant(None, height - len(column)) for column in words])
        read = with_missing(padded, self.options, notes)
        return {column.name: column.filter(read[column.name].is_null()).drop_nulls().to_list() for column in padded}
