"""Rows and columns of a grid that are not data: empty ones, repeated headers, totals and footnotes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from infometer.sources.files.options import ReadOptions
from infometer.sources.files.spellings import is_value
from infometer.sources.files.wording import counted, listed, quoted

_FOOTER_ROWS = 10
_TOTAL = r"(?i)(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|итого|合计|合計)( ?\(.*\))?:?"
_STATISTIC = r"(?i)(mean|average|median|min|max|count|sd|std):?"
_FOOTNOTE = r"(?i)#|```|\*|(sources?|notes?)\b.*:"


@dataclass
class Tidier:
    """Tidies one file's rows, which may come in several pieces."""

    header: list[str]
    options: ReadOptions
    notes: list[str]
    repeats: int = 0
    comments: list[str] = field(default_factory=list)

    def _without_interruptions(self, frame: pl.DataFrame) -> pl.DataFrame:
        # Each of these rows would have made a numeric column text, or left a null in it.
        if not all(column.dtype == pl.String or column.has_nulls() for column in frame):
            return frame
        kept = _without_repeated_headers(frame, self.header)
        self.repeats += frame.height - kept.height
        return _without_comments(kept, self.comments)

    def early(self, frame: pl.DataFrame) -> pl.DataFrame:
        return _without_empty_rows(self._without_interruptions(frame))

    def last(self, frame: pl.DataFrame, above: Sequence[pl.LazyFrame] = ()) -> pl.DataFrame:
        """`above` holds the earlier pieces, against which a row of totals is checked."""
        frame = self._without_interruptions(frame)
        if self.repeats:
            self.notes.append(f"Set aside {counted(self.repeats, 'row')} repeating the header.")
        if self.comments:
            self.notes.append(f"Set aside {counted(len(self.comments), 'comment')}: {listed(self.comments)}.")
        return _without_empty_rows(_without_footer(frame, above, self.options, self.notes))


def tidy(frame: pl.DataFrame, header: list[str], options: ReadOptions, notes: list[str]) -> pl.DataFrame:
    return Tidier(header, options, notes).last(frame)


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = _empty_rows(frame)
    return frame.filter(~pl.int_range(pl.len()).is_in(empty)) if empty else frame


def _empty_rows(frame: pl.DataFrame) -> list[int]:
    if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
        return []
    blank_text = pl.col(pl.String).str.strip_chars().fill_null("") == ""
    is_empty = pl.all_horizontal(blank_text, pl.exclude(pl.String).is_null())
    # One column rules out most rows, which spares a pass over all the others.
    rows = frame.select(pl.first()).select(is_empty.arg_true()).to_series()
    return rows.filter(frame[rows].select(is_empty).to_series()).to_list() if len(rows) else []


def _without_comments(frame: pl.DataFrame, found: list[str]) -> pl.DataFrame:
    """Comments that happen to have as many fields as the table. Rows of data would hold a value."""
    first = frame.to_series()
    if first.dtype != pl.String or not 0 < len(rows := first.str.starts_with("# ").arg_true()) < len(first) / 2:
        return frame
    comments = [row for row in rows if not any(is_value(str(cell)) for cell in _filled(frame.row(row)))]
    found += [first[row] for row in comments]
    return frame.filter(~pl.int_range(pl.len()).is_in(comments))


def _without_repeated_headers(frame: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    """Files joined with `cat` have these. They leave every named column as text."""
    named = [(index, cell) for index, cell in enumerate(header) if cell]
    if len(named) < 2 or any(frame.to_series(index).dtype != pl.String for index, _ in named):
        return frame
    same = [pl.nth(index).str.strip_chars(" \ufeff").eq_missing(cell) for index, cell in named[:5]]
    return frame.filter(~pl.all_horizontal(same))


def _filled(row: tuple[Any, ...]) -> list[Any]:
    cells = (cell.strip() if isinstance(cell, str) else cell for cell in row)
    return [cell for cell in cells if cell is not None and cell != ""]


def _without_footer(
    frame: pl.DataFrame, above: Sequence[pl.LazyFrame], options: ReadOptions, notes: list[str]
) -> pl.DataFrame:
    if frame.height and not _filled(frame.row(-1)):
        empty, height = _empty_rows(frame), frame.height
        while empty and empty.pop() == height - 1:
            height -= 1
        frame = frame.head(height)
    if footnotes := _count_footnotes(frame):
        texts = [cell for row in frame.tail(footnotes).rows() for cell in _filled(row)]
        notes.append(f"Set aside the text below the table: {listed(texts)}.")
        frame = frame.head(-footnotes)
    if options.totals is False or frame.height < 3:
        return frame
    if totals := _count_totals(frame, above) or int(bool(options.totals)):
        first = next(iter(_filled(frame.row(-totals))), "")
        remedy = "" if options.totals else " To keep it, give --no-totals (totals=False in Python)."
        rows = "row" if totals == 1 else f"{totals} rows"
        notes.append(f"Set aside the last {rows} as totals, starting {quoted(str(first))}.{remedy}")
        return frame.head(-totals)
    return frame


def _count_footnotes(frame: pl.DataFrame) -> int:
    """Last rows with one cell of text, which follow an empty row or start as footnotes do."""
    count = 0
    for back in range(1, min(_FOOTER_ROWS, frame.height) if frame.width > 1 else 0):
        row = frame.row(-back)
        cells = _filled(row)
        if len(cells) > 1 or (cells and not (isinstance(row[0], str) and row[0].strip())):
            break
        if not cells or re.match(_FOOTNOTE, cells[0]):
            count = back
    return count


def _sum_over(pieces: Sequence[pl.LazyFrame], amount: pl.Expr) -> float:
    return sum(piece.select(amount.sum()).collect().item() for piece in pieces)


def _count_totals(frame: pl.DataFrame, above: Sequence[pl.LazyFrame]) -> int:
    count = 0
    for back in range(1, min(_FOOTER_ROWS, frame.height - 1)):
        row = frame.row(-back)
        index, label = next(
            ((i, cell) for i, cell in enumerate(row) if isinstance(cell, str) and cell.strip()), (0, "")
        )
        is_total = re.fullmatch(_TOTAL, label.strip())
        if not (is_total or re.fullmatch(_STATISTIC, label.strip())) or (frame.to_series(index) == label).sum() > 1:
            break
        if _sum_over(above, pl.nth(index) == label):
            break
        if is_total or count:
            count = back
    return count or int(_is_unlabelled_total(frame, above))


def _is_unlabelled_total(frame: pl.DataFrame, above: Sequence[pl.LazyFrame]) -> bool:
    """A last row that is blank wherever the table has text, and holds the sum of each numeric column."""
    last = frame.row(-1)
    if None not in last or any(isinstance(cell, str) for cell in last) or frame.height < 5:
        return False
    sums = [
        (cell, float(frame.to_series(index).head(-1).sum()) + _sum_over(above, pl.nth(index)))
        for index, cell in enumerate(last)
        if cell
    ]
    return bool(sums) and all(math.isclose(cell, total, rel_tol=1e-6) and abs(cell) > 1 for cell, total in sums)


def without_empty_margins(frame: pl.DataFrame, header: list[str] | None) -> pl.DataFrame:
    """Drop columns with neither a name nor a value, as spare separators leave."""
    if header is None or all(header):
        return frame
    unnamed = {index for index, name in enumerate(header) if not name}
    kept = [column for index, column in enumerate(frame) if index not in unnamed or column.count()]
    return pl.DataFrame(kept) if kept else frame
