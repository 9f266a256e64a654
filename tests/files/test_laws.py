"""What holds for every table and for every file."""

import csv
import gzip
import io
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from infometer.errors import InputError

INTEGERS = st.integers(-(2**63), 2**63 - 1)
FLOATS = st.floats(allow_nan=False)
TEXTS = st.text('ab ,;"\n\t|#é', max_size=6).map(lambda middle: f"w{middle}z")
ROWS = st.lists(st.tuples(INTEGERS, TEXTS, FLOATS | st.none()), min_size=1, max_size=12)
PIECES = st.sampled_from(
    [*',,,;\t\n\n\n\r" #*-.:%$({[}]\0', "a", "b", "1", "0", "2.5", "1,234", "NA", "Total", "é", "true", "inf",
     "2024-01-31", "1/2/2024", "8:30", '{"a":', "\ufeff", "sep=", "9" * 20]
)  # fmt: skip


@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-16"]))
def test_what_is_written_is_read_back(read, rows, separator, line_end, encoding):
    rows = [(0, "first", 0.5), *rows]
    output = io.StringIO()
    csv.writer(output, delimiter=separator, lineterminator=line_end).writerows([("n", "text", "x"), *rows])
    table = read(output.getvalue().encode(encoding))
    assert (table.frame.rows(), table.notes) == (rows, [])


@given(st.permutations([*map(str, range(1, 300)), "2.5", "NA", "", "oops", "1,234.5"]))
@settings(max_examples=10)
def test_the_order_of_rows_changes_no_value(read, cells):
    frame = read("cell;v\n" + "".join(f"c{cell};{cell}\n" for cell in cells)).frame
    odd = {"NA": None, "": None, "oops": None, "1,234.5": 1234.5}
    assert frame["v"].to_list() == [odd[cell] if cell in odd else float(cell) for cell in cells]


@given(
    st.lists(PIECES, max_size=40).map("".join)
    | st.lists(st.lists(PIECES, min_size=3, max_size=3).map(",".join), max_size=8).map("\n".join)
    | st.binary(max_size=60),
    st.sampled_from([{}, {}, {"header": True}, {"header": False}, {"skip_rows": 1}, {"separator": ","}]),
)
@settings(max_examples=250)
def test_only_input_errors_escape(read, content, options):
    with suppress(InputError):
        assert read(content, **options).frame.height > 0


def saved(writer, **settings):
    output = io.BytesIO()
    getattr(pl.DataFrame({"n": [1, None, 3], "text": ["a", "b, c", ""]}), writer)(output, **settings)
    return output.getvalue()


WHOLE_FILES = [
    *map(saved, ["write_ndjson", "write_json", "write_excel"]),
    saved("write_parquet", compression="uncompressed"),
    gzip.compress(saved("write_csv"), mtime=0),
]


@given(st.integers(0, len(WHOLE_FILES) - 1), st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=2)), max_size=3))
@settings(max_examples=200)
def test_only_input_errors_escape_from_damaged_files(read, which, damage):
    content = bytearray(WHOLE_FILES[which])
    for share, patch in damage:
        place = int(share * len(content))
        content[place : place + 1] = patch
    with suppress(InputError):
        assert read(bytes(content)).frame.height > 0


@given(
    st.lists(st.datetimes(datetime(1000, 1, 1), datetime(9000, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(["%Y-%m-%d", "%Y/%-m/%-d", "%d.%m.%Y", "%d/%m/%Y", "%-m/%-d/%Y"]),
    st.sampled_from(["", " %-H:%M", "T%H:%M:%S", "T%H:%M:%SZ", " %H:%M:%S.%f", "T%H:%M:%S.%f%z"]),
    st.integers(-48, 48),
)
def test_dates_as_programs_write_them(read, moments, day, clock, quarters):
    zone = timezone(timedelta(minutes=15 * quarters))
    cells = [each.replace(tzinfo=zone).strftime(day + clock) for each in [datetime(2024, 1, 31), *moments]]
    cells = [f"{cell[:-2]}:{cell[-2:]}" if "%z" in clock else cell for cell in cells]
    expected = [datetime.strptime(cell, (day + clock).replace("%-", "%")) for cell in cells]
    expected = [each.astimezone(UTC).replace(tzinfo=None) if each.tzinfo else each for each in expected]
    found = read("n,when\n" + "".join(f"1,{cell}\n" for cell in cells)).frame["when"]
    assert found.to_list() == [each if clock else each.date() for each in expected]
