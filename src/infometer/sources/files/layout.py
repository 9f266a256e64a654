"""Where the table starts and what its columns are called, judged from the first rows of a file or sheet."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from infometer.errors import InputError
from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.raw import usable_name
from infometer.sources.files.spellings import is_date_like, is_value, missing_among_values
from infometer.sources.files.wording import counted, lines, listed, quoted

SAMPLE_ROWS = 200
_ROWS_JUDGED = 20
_COLUMNS_JUDGED = 200
_YEARS = range(1800, 2200)


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        first = self.cells[0] if self.cells else ""
        return first.startswith(("# ", "##", "```")) or (first.startswith("#") and len(self.cells) == 1)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]
    """The header's cells as written, one for each column; all blank where there is no header."""
    lines_above: int
    """The number of lines before the first row of data."""


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if row.filled and not row.is_comment)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))


def find_layout(sample: list[Row], options: ReadOptions, notes: list[str]) -> Layout:
    """`sample` holds stripped cells, and starts after any lines that `skip_rows` skips."""
    rows = [row for row in sample if row.filled]
    if not rows:
        raise no_rows(options)
    shape = _Shape(rows, options)
    start = 0 if options.skip_rows is not None else shape.first_table_row()
    first, below = rows[start], rows[start + 1 :]
    has_header = shape.is_header(first, below) if options.header is None else options.header
    if not has_header and options.header is None and start:
        above = rows[start - 1]
        if above.is_comment and len(above.cells) == shape.width and above.filled > 1:
            # NumPy writes its header as a comment.
            start, below, has_header = start - 1, rows[start:], True
            first = above._replace(cells=[above.cells[0].lstrip("# "), *above.cells[1:]])
        elif above.filled > max(1, shape.width / 2) and above.last_line + 1 == first.line:
            raise _header_mismatch(above, shape.width)
    if titles := [row.line for row in rows[:start]]:
        notes.append(
            f"Set aside {lines(titles)} above the table, "
            f"starting {quoted(next(filter(None, rows[0].cells)))}. "
            f"To start elsewhere, give {option('skip_rows')}."
        )
    if not has_header:
        if options.header is None:
            notes.append(
                f"Line {first.line} looks like data, so the columns are named x0, x1, and so on. "
                f"If it holds their names, give {option('header')}."
            )
        return Layout([f"x{index}" for index in range(shape.width)], [""] * shape.width, first.line - 1)
    header = shape.header_cells(first)
    if len(first.cells) < shape.width and not shape.ends_blank:
        notes.append("The header is one field short, as R writes it, so the first column is named 'row_name'.")
    last = first
    for row in below[:2]:
        if not shape.is_units(row):
            break
        notes.append(f"Set aside line {row.line}, which holds units or labels: {listed(filter(None, row.cells))}.")
        last = row
    return Layout(_distinct_names(header, notes), header, last.last_line)


def no_rows(options: ReadOptions) -> InputError:
    if options.skip_rows:
        return InputError(f"No rows are left after {counted(options.skip_rows, 'line')}. Lower {option('skip_rows')}.")
    return InputError("It is empty: there are no rows of data. Check that the export finished.")


def _header_mismatch(header: Row, width: int) -> InputError:
    return InputError(
        f"Line {header.line} has {counted(len(header.cells), 'field')}, but the rows below have {width}. "
        f"Correct the header, or give {option('separator')}, "
        f"or {option('skip_rows')} if that line is a title."
    )


class _Shape:
    """What the rows of data look like, against which a title or a header stands out."""

    def __init__(self, rows: list[Row], options: ReadOptions) -> None:
        self.rows = rows
        self.missing = missing_among_values(options)
        self.width = usual_width(rows)[0]
        self.full = [row for row in rows if len(row.cells) == self.width and not row.is_comment]
        body = self.full[len(self.full) // 2 :][-_ROWS_JUDGED:]
        self.usually_filled = max((row.filled for row in body), default=1)
        self.ends_blank = not any(row.cells[-1] for row in body)
        self.value_columns = []
        self.text_columns = []
        for index in range(min(self.width, _COLUMNS_JUDGED)):
            cells = [row.cells[index] for row in body if row.cells[index] not in self.missing]
            if 2 * sum(map(is_value, cells)) >= len(cells) > 0:
                self.value_columns.append(index)
            elif cells:
                self.text_columns.append(index)

    def first_table_row(self) -> int:
        rows = self.rows
        start = next((index for index in range(len(rows)) if not self._is_title(index)), 0)
        # Pairs such as "Exported, 2024-01-01" can pass for a narrow table, until a gap and the real header.
        for index in range(start + 1, min(len(rows) - 1, start + _ROWS_JUDGED)):
            above, row = rows[index - 1], rows[index]
            if above.filled > 2:
                break
            if row.line > above.last_line + 1 and self._names_every_value(row) and not self._is_title(index):
                return start if self._names_every_value(rows[start]) and rows[start].filled > 1 else index
        return start

    def _is_title(self, index: int) -> bool:
        row, below = self.rows[index], self.rows[index + 1 : index + 1 + _ROWS_JUDGED]
        if not below:
            return False
        if row.is_comment:
            # A header can start with a name such as "# of rooms".
            return not (row.cells[0].startswith("# of ") and len(row.cells) == self.width)
        if len(row.cells) != self.width:
            return not self._is_uneven_header(row, below[0])
        if row.filled == 1 and self.usually_filled > 1:
            pandas_header = self.usually_filled == 2 and not row.cells[0] and not self._names_every_value(below[0])
            if not pandas_header and not any(map(is_value, row.cells)):
                return True
        if 2 * row.filled <= self.usually_filled and any(map(self._names_every_value, below[:10])):
            return True
        # Names of groups, above the names of columns.
        distinct, distinct_below = len(set(row.cells) - {""}), len(set(below[0].cells) - {""})
        return distinct < distinct_below and self._names_every_value(below[0]) and not self.is_units(below[0], True)

    def _is_uneven_header(self, row: Row, below: Row) -> bool:
        """A header with spare separators, or one field short, as R writes it over row names."""
        if len(row.cells) > self.width:
            return not any(row.cells[self.width :]) and row.filled >= self.usually_filled
        if len(row.cells) != self.width - 1 or self._names_every_value(below) or below.line > row.last_line + 1:
            return False
        if self.ends_blank:
            return True
        row_names, *columns = zip(*(other.cells[:_COLUMNS_JUDGED] for other in self.full), strict=True)
        if len(set(row_names)) < len(row_names) or row.filled < len(row.cells):
            return False
        # In a table of text, the real header has values that its repetitive columns never repeat.
        repetitive = [column for column in columns if len(set(column)) < len(column)]
        return bool(self.value_columns) or not repetitive or any(column[0] in column[1:] for column in repetitive)

    def _words_over_values(self, row: Row) -> int:
        cells = [row.cells[index] for index in self.value_columns]
        return sum(cell not in self.missing and not is_value(cell) for cell in cells)

    def _names_every_value(self, row: Row) -> bool:
        if len(row.cells) != self.width or row.filled < self.usually_filled - 1:
            return False
        unnamed_index = 0 in self.value_columns and not row.cells[0]
        return 0 < self._words_over_values(row) == len(self.value_columns) - unnamed_index

    def is_header(self, row: Row, below: list[Row]) -> bool:
        if len(row.cells) != self.width or self._words_over_values(row):
            return True
        body = [other.cells for other in below if len(other.cells) == self.width]
        columns = {index: {cells[index] for cells in body} for index in self.text_columns}
        recurring = sum(row.cells[index] in column for index, column in columns.items())
        if not self.value_columns:
            return not recurring or 2 * recurring < len(columns)
        return bool(body) and not recurring and self._has_values_for_names(row.cells, body)

    def _has_values_for_names(self, cells: list[str], body: list[list[str]]) -> bool:
        """Dates, years, wavelengths or positions as names, over numbers of another sort."""
        named = [index for index in self.value_columns if cells[index]]
        names = [cells[index] for index in named]
        below = [[row[index] for index in named] for row in body[:_ROWS_JUDGED]]
        if len(names) < 2:
            return False
        if all(map(is_date_like, names)):
            return not any(map(is_date_like, below[0]))
        if not all(name.isdecimal() and len(name) < 10 for name in names):
            return False
        steps = {int(right) - int(left) for left, right in pairwise(names)}
        if min(steps) > 0 and all(map(_is_year, names)):
            return not all(map(_is_year, below[0]))
        if len(steps) > 1 or min(steps) <= 0:
            return False
        if all(cell.isdecimal() for row in below for cell in row):
            return len(names) >= 5 and (int(names[0]) == 0 or (int(names[0]) == 1 and bool(self.text_columns)))
        return len(names) >= 3 or names[0] == "0"

    def header_cells(self, row: Row) -> list[str]:
        cells = row.cells
        if len(cells) == self.width - 1:
            return [*cells, ""] if self.ends_blank else ["row_name", *cells]
        if len(cells) < self.width or any(cells[self.width :]):
            raise _header_mismatch(row, self.width)
        return cells[: self.width]

    def is_units(self, row: Row, surely: bool = False) -> bool:
        """Whether a row has words over the numbers and is no row of data with a stray word."""
        if len(row.cells) != self.width or row is self.rows[-1]:
            return False
        if all(set(cell) <= set("-=:") for cell in row.cells):
            return True
        words = self._words_over_values(row)
        if not words or any(is_value(row.cells[index]) for index in self.value_columns):
            return False
        bracketed = all(cell[0] in "([" for cell in row.cells if cell not in self.missing)
        if surely:
            return bracketed
        labels = {row.cells[index] for index in self.value_columns} - self.missing
        recurs = any(
            other.cells[index] in labels
            for other in self.full
            if other.line > row.line + 1
            for index in self.value_columns
        )
        no_text = bool(self.text_columns) and all(row.cells[index] in self.missing for index in self.text_columns)
        return bracketed or ((no_text or len(labels) > 1 or (words > 1 and not self.text_columns)) and not recurs)


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and int(cell) in _YEARS


def _distinct_names(header: list[str], notes: list[str]) -> list[str]:
    if not all(map(str.isascii, header)):
        from unicodedata import normalize

        header = [normalize("NFC", cell) for cell in header]
    written = set(header)
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    renamed = []
    for index, cell in enumerate(header):
        name = stem = usable_name(" ".join(cell.splitlines())) or f"x{index}"
        while name in names or (name != cell and name in written):
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[name] = None
        if cell and name != stem:
            renamed.append(name)
    if renamed:
        notes.append(f"Some columns share a name, so the later ones are called {listed(renamed)}.")
    return list(names)
