"""Delimited text as records: the separator and the first rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from infometer.errors import InputError
from infometer.limits import check_columns
from infometer.sources.files.content import Content
from infometer.sources.files.layout import SAMPLE_ROWS, Row, usual_width
from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.spellings import is_value

# In order of preference: commas also turn up inside numbers and prose.
_SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"
_SAMPLE_CHARACTERS = 1 << 17
_FEWEST_SAMPLE_ROWS = 12
_LONGEST_FIELD = 2**31 - 1
MOST_LINE_CHARACTERS = 1 << 26
MOST_EMPTY_LINES = 1_000_000


@dataclass(frozen=True)
class Sample:
    separator: str
    rows: list[Row]
    needs_rewriting: bool
    """Whether the text has something that Polars would misread."""


def text_lines(content: Content) -> io.TextIOWrapper:
    # The limit is the whole process's, so putting it back would fail a thread that is still reading.
    csv.field_size_limit(_LONGEST_FIELD)
    return io.TextIOWrapper(content.open(), encoding="utf-8-sig", newline="\n")


def records(text: Iterable[str], separator: str, lines_above: int) -> Iterator[Row]:
    """Split lines into records, forgiving a quote inside a field but not one that never closes."""
    current = ""

    def remembered() -> Iterator[str]:
        nonlocal current
        for line in text:
            current = (line.strip() if separator == " " else line.rstrip("\r\n")).replace("\r", " ") + "\n"
            yield current
        current = ""

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = lines_above + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if not current or lines_above + reader.line_num > line:
                raise _UnclosedQuote(
                    f'A quote (") opens on line {line} and does not close. The file may be cut short; '
                    "if not, close or remove that quote."
                ) from None
            cells = next(csv.reader([current], delimiter=separator, skipinitialspace=True))
        yield Row(line, lines_above + reader.line_num, cells)


class _UnclosedQuote(InputError):
    pass


def _check_long_line(line: str, number: int, separator: str | None) -> None:
    """Split into cells, a line takes many times its size."""
    if len(line) > MOST_LINE_CHARACTERS:
        raise InputError(
            f"Line {number} is longer than the limit of {MOST_LINE_CHARACTERS:,} characters. "
            f"Put each row on a line of its own, or give {option('skip_rows')} if it is above the table."
        )
    unquoted = re.sub('"[^"]*"', "x", line)
    separators = max(map(unquoted.count, separator or _SEPARATORS))
    if separator == " " or not (separator or separators):
        separators = re.subn(" +", "", unquoted.strip())[1]
    check_columns(separators + 1, in_file=True)


def take_sample(content: Content, options: ReadOptions) -> Sample:
    lines_above = options.skip_rows or 0
    head: list[str] = []
    with text_lines(content) as text:
        rows = characters = 0
        skipped = sum(1 for _ in islice(text, min(lines_above, 2**62)))
        for number, line in enumerate(iter(partial(text.readline, MOST_LINE_CHARACTERS + 1), ""), skipped + 1):
            if len(line) > _SAMPLE_CHARACTERS:
                _check_long_line(line, number, options.separator)
            head.append(line)
            if line.strip() and not line.startswith("#"):
                rows += 1
            characters += len(line)
            if rows >= SAMPLE_ROWS or (rows >= _FEWEST_SAMPLE_ROWS and characters > _SAMPLE_CHARACTERS):
                break
            if len(head) > MOST_EMPTY_LINES:
                if rows > 1:
                    break
                raise InputError(
                    f"It starts with more than {MOST_EMPTY_LINES:,} blank lines or comments, the limit. "
                    f"Remove them, or give {option('skip_rows')}."
                )
        separator = options.separator
        if head and (declared := re.fullmatch(r'"?sep=([\t -~])"?\W*', head[0])) and declared[1] != '"':
            separator, head, lines_above = separator or declared[1], head[1:], lines_above + 1
        joined = "".join(head)
        candidates = separator or [candidate for candidate in _SEPARATORS if candidate in joined]
        splits = {candidate: _sample_rows(head, candidate, lines_above) for candidate in candidates}
        separator = separator or _best_separator(splits, head)
        sample = splits.get(separator) or _sample_rows(head, separator, lines_above)
    if not any(row.filled for row in sample) and '"' in joined:
        # A quote swallowed the whole sample: either it never closes, or the first field is very long.
        with text_lines(content) as text:
            whole = records(islice(text, lines_above, None), separator, lines_above)
            sample = [stripped(row) for row in islice(whole, SAMPLE_ROWS)]
    padded = separator == " " or f'{separator} "' in joined
    # A file cut just after an opening quote makes Polars panic.
    cut = content.last_bytes(8).rstrip().endswith((b'\n"', separator.encode() + b'"'))
    return Sample(separator, sample, padded or cut)


def stripped(row: Row) -> Row:
    return Row(row.line, row.last_line, list(map(str.strip, row.cells)))


def _sample_rows(head: list[str], separator: str, lines_above: int) -> list[Row]:
    rows = []
    try:
        for row in records(head, separator, lines_above):
            rows.append(stripped(row))
    except _UnclosedQuote:
        pass  # The sample may end inside a field. A quote that never closes is found in the full text.
    return rows


def _best_separator(splits: dict[str, list[Row]], head: list[str]) -> str:
    widths = {separator: usual_width(rows) for separator, rows in splits.items()}
    agreeing = {separator: count for separator, (width, count) in widths.items() if width > 1}
    best = max(agreeing, key=agreeing.__getitem__, default=None)
    if best == "," and _is_one_column_of_decimals(head):
        return NO_SEPARATOR
    return best or (" " if _is_spaced(head) else NO_SEPARATOR)


def _is_spaced(head: list[str]) -> bool:
    """Whether spaces separate fields, and are not just the spaces in one column of text."""
    rows = [row for row in _sample_rows(head, " ", 0) if row.filled and not row.is_comment]
    width, count = usual_width(rows)
    if width < 2 or count < max(2, len(rows) - 1) or len(rows[0].cells) < max(2, width - 1):
        return False
    return 2 * sum(map(is_value, rows[-1].cells)) >= width or '" "' in head[0]


def _is_one_column_of_decimals(head: list[str]) -> bool:
    return "," not in head[0] and all(re.fullmatch(r"-?\d*(,\d+)?\s*", line) for line in head[1:])
