"""Each column gets the type and the values that its cells mean."""

from datetime import date, datetime, time
from math import inf

import polars as pl
import pytest

from infometer.errors import InputError


@pytest.fixture
def column(read):
    """Read cells as the column "v" beside a row number. Gives the column and the notes."""

    def read_column(cells, separator=";", **options):
        rows = "".join(f'{index}{separator}"{cell}"\n' for index, cell in enumerate(cells))
        table = read(f"row{separator}v\n{rows}", **options)
        return table.frame["v"], " ".join(table.notes)

    return read_column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " ", "NA", "n/a", "-", "?", "None", "#DIV/0!", "+2"], [1, *[None] * 7, 2]),
        (["1.5", "inf", "-Infinity", "NaN", "1e-3", ".5"], [1.5, inf, -inf, None, 0.001, 0.5]),
        (["1,234.5", "12,000", "7"], [1234.5, 12000.0, 7.0]),
        (["1.234,5", "12.000", "7"], [1234.5, 12000.0, 7.0]),
        (["2,5", "1.234"], [2.5, 1234.0]),
        (["2,5", "1,234", "3"], [2.5, 1.234, 3.0]),
        (["2,5", "3.25"], [2.5, 3.25]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["12,34,567", "5"], [1234567, 5]),
        (["1\u00a0234,5", "1'000", "2 000"], [1234.5, 1000.0, 2000.0]),
        (["−3", "(4)", "5-", "１２"], [-3, -4, -5, 12]),
        (["12%", "7.5 %"], [12.0, 7.5]),
        (["$1,200.50", "-$3", "($4.25)", "5"], [1200.5, -3.0, -4.25, 5.0]),
        (["3,50 €", "12 €"], [3.5, 12.0]),
        (["3 kg", "12kg"], [3, 12]),
        (["true", "FALSE", "NA"], [True, False, None]),
        (["yes", "no"], ["yes", "no"]),
        (["007", "042", "123"], ["007", "042", "123"]),
        (["01", "1", "001"], ["01", "1", "001"]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["12345678901234567890123", "12345678901234567890124"], None),
        (["12A", "14B", "3C"], None),
        (["1st", "2nd", "3rd"], None),
        (["1.2.10", "1.3.11"], None),
        (["10.0.0.1", "192.168.1.1"], None),
        (["10-19", "20-29"], None),
        (["555-123-4567", "555-765-4321"], None),
        (["5 kg", "5 lb", "6 kg", "7 lb"], None),
        (["None", "Gas", "", "?", " Gas "], ["None", "Gas", None, "?", "Gas"]),
        (["2024-01-31", "", "2024/2/3"], [date(2024, 1, 31), None, date(2024, 2, 3)]),
        (["31/01/2024", "01/02/2024"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["1/31/24", "1/2/99"], [date(2024, 1, 31), date(1999, 1, 2)]),
        (["01.02.2024", "03.04.2024"], [date(2024, 2, 1), date(2024, 4, 3)]),
        (
            ["31 Jan 2024", "March 3rd, 2024", "05-FEB-24"],
            [date(2024, 1, 31), date(2024, 3, 3), date(2024, 2, 5)],
        ),
        (["2024-01", "2024-02"], [date(2024, 1, 1), date(2024, 2, 1)]),
        (
            ["2024-01-31 08:05:09", "2024-02-01 00:00:00"],
            [datetime(2024, 1, 31, 8, 5, 9), datetime(2024, 2, 1)],
        ),
        (
            ["2024-01-31T08:05:09.25Z", "2024-02-01"],
            [datetime(2024, 1, 31, 8, 5, 9, 250000), datetime(2024, 2, 1)],
        ),
        (
            ["2024-01-31T08:00+05:30", "2024-01-31 08:00:00-0100"],
            [datetime(2024, 1, 31, 2, 30), datetime(2024, 1, 31, 9)],
        ),
        (
            ["1/31/2024 12:05 AM", "2/1/2024 1:05 PM"],
            [datetime(2024, 1, 31, 0, 5), datetime(2024, 2, 1, 13, 5)],
        ),
        (["8:05", "23:59:58", "12:00 pm"], [time(8, 5), time(23, 59, 58), time(12)]),
        (["18.00.00", "01.00.00"], [time(18), time(1)]),
        (["45:10", "12:30", "11:10"], None),
    ],
)
def test_cells(column, cells, expected):
    values = column(cells)[0].to_list()
    assert [(value, type(value)) for value in values] == [(value, type(value)) for value in expected or cells]


@pytest.mark.parametrize(
    ("early", "late", "dtype", "last"),
    [
        ("7", "2.6", pl.Float64, 2.6),
        ("7", "2,6", pl.Float64, 2.6),
        ("7", "NA", pl.Int64, None),
        ("7", "oops", pl.Int64, None),
        ("7", "9007199254740993", pl.Int64, 9007199254740993),
        ("7", "99999999999999999999", pl.String, "99999999999999999999"),
        ("90210", "02134", pl.String, "02134"),
        ("90210", "2134", pl.Int64, 2134),
        ("1.5", "nan", pl.Float64, None),
        ("1.5", "1,234.5", pl.Float64, 1234.5),
        ("1,5", "1.234", pl.Float64, 1234.0),
        ("", "5", pl.Int64, 5),
        ("NA", "2024-01-31", pl.Date, date(2024, 1, 31)),
    ],
)
@pytest.mark.parametrize("neighbour", ["u", "0.5"])
def test_a_late_change_of_type(read, early, late, dtype, last, neighbour):
    frame = read("v;w;n\n" + f"{early};{neighbour};1\n" * 100_000 + f"{late};{neighbour};2\n").frame
    assert (frame["v"].dtype, frame["v"][-1], frame.height) == (dtype, last, 100_001)
    assert frame["n"].dtype == pl.Int64


def test_stray_words_among_numbers_become_missing_with_a_note(column):
    values, notes = column([*range(100), "oops", *["<LOD"] * 200])
    assert values.to_list() == [*range(100), *[None] * 201]
    assert "201 other cells" in notes
    assert "'<LOD', 'oops'" in notes


def test_words_that_are_levels_keep_a_column_as_text(column):
    values, notes = column(["0", "1", "2", "3+"] * 20)
    assert set(values) == {"0", "1", "2", "3+"}
    assert "'3+'" in notes


def test_na_in_text_is_missing_with_a_note_unless_told_otherwise(column):
    values, notes = column(["red", "NA", "blue"])
    assert values.to_list() == ["red", None, "blue"]
    assert "not_missing=" in notes
    assert column(["red", "NA", "blue"], not_missing=("NA",))[0][1] == "NA"


def test_na_among_country_codes_is_namibia(column):
    values, notes = column(["DE", "NA", "", "FR"])
    assert values.to_list() == ["DE", "NA", None, "FR"]
    assert "na_values=" in notes
    assert column(["DE", "NA", "FR"], na_values=("NA",))[0][1] is None


def test_further_missing_spellings(column):
    values, notes = column(["1", "refused", "2"], na_values=("refused",))
    assert (values.to_list(), notes) == ([1, None, 2], "")


def test_text_columns_stay_as_written(column):
    assert column(["1.10", "1.1", ""], text_columns=("v",))[0].to_list() == ["1.10", "1.1", None]


@pytest.mark.parametrize(("cell", "as_point", "as_comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_mark_that_reads_both_ways_needs_the_option(column, cell, as_point, as_comma):
    with pytest.raises(InputError, match=f"'v', '{cell}'.*--decimal"):
        column([cell, "5"])
    assert column([cell, "5"], decimal=".")[0][0] == as_point
    assert column([cell, "5"], decimal=",")[0][0] == as_comma


def test_the_rest_of_the_file_settles_a_mark(read):
    assert read("a;b\n1.234;2,5\n").frame.row(0) == (1234, 2.5)
    assert read("a;b\n1.234;2.5\n").frame.row(0) == (1.234, 2.5)
    assert read("a;b\n1,234;2,5\n").frame.row(0) == (1.234, 2.5)
    assert read('a,b\n"1,234",2\n').frame.row(0) == (1234, 2)
    assert read("a\tb\n1.234\t2\n").frame.row(0) == (1.234, 2)


@pytest.mark.parametrize("other", ["2024.01.31", "2024.01.31 8:30 pm"])
def test_a_year_first_date_with_dots_settles_no_other(read, other):
    with pytest.raises(InputError, match="--date-order"):
        read(f"a,b\n01/02/2024,{other}\n")
    assert read(f"a,b,c\n01/02/2024,{other},01/13/2024\n").frame["a"][0] == date(2024, 1, 2)


def test_a_date_that_reads_both_ways_needs_the_option_or_another_column(read, column):
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order"):
        column(["01/02/2024", "03/04/2024"])
    assert column(["01/02/2024"], date_order="mdy")[0][0] == date(2024, 1, 2)
    assert column(["01/02/03"], date_order="ymd")[0][0] == date(2001, 2, 3)
    assert read("a,b\n01/02/2024,13/02/2024\n").frame["a"][0] == date(2024, 2, 1)
