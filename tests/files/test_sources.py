"""Paths, globs, pipes, compression and the formats other than CSV."""

import gzip
import io
import json
import os
import subprocess
import sys
import threading
import zipfile
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from infometer.errors import InputError
from infometer.sources.files import content
from infometer.sources.files.parts import Part
from infometer.sources.files.read import read_file

TEXT = b"a,b\n1,x\n2,y\n"
ROWS = [(1, "x"), (2, "y")]


def workbook(**sheets):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm"}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for index, cell in enumerate(cells):
                    style = book.add_format({"num_format": formats[type(cell)]}) if type(cell) in formats else None
                    sheet.write(row, index, cell, style)
    return output.getvalue()


def parquet(frame):
    output = io.BytesIO()
    frame.write_parquet(output)
    return output.getvalue()


def test_a_name_with_glob_characters_opens(tmp_path):
    (tmp_path / "data[1]*.csv").write_bytes(TEXT)
    (tmp_path / "data1.csv").write_bytes(b"other\n5\n")
    assert read_file(str(tmp_path / "data[1]*.csv")).frame.rows() == ROWS


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT))))
    assert read_file("-").frame.rows() == ROWS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[TEXT], daemon=True).start()
    assert read_file(tmp_path / "pipe").frame.rows() == ROWS


def test_types_are_decided_across_the_files_of_a_glob(tmp_path):
    (tmp_path / "1.csv").write_text("n,code,day,gap\n1,12,01/02/2024,\n")
    (tmp_path / "2.csv").write_text("code;n;day;gap\n007;2,5;13/02/2024;4\n")
    (tmp_path / "3.csv").write_text("n,code,day,gap\n")
    expected = [(1.0, "12", date(2024, 2, 1), None), (2.5, "007", date(2024, 2, 13), 4)]
    assert read_file(tmp_path / "*.csv").frame.rows() == expected
    assert read_file([tmp_path / "1.csv", tmp_path / "2.csv"]).frame.rows() == expected


def test_notes_and_errors_name_the_file_of_a_glob(tmp_path):
    (tmp_path / "1.csv").write_bytes(TEXT)
    (tmp_path / "2.csv").write_bytes(TEXT + b"3\n")
    assert "2.csv: Set aside 1 ragged row" in read_file(tmp_path / "*.csv").notes[0]
    (tmp_path / "3.csv").write_text("a,c\n1,2\n")
    with pytest.raises(InputError, match=r"3\.csv does not have the same columns.*lacks 'b' and adds 'c'"):
        read_file(tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("name", "message"), [("", "folder"), ("tabel.csv", "Did you mean"), ("*.tsv", "No file matches")]
)
def test_paths_that_name_no_file(tmp_path, name, message):
    (tmp_path / "table.csv").write_bytes(TEXT)
    with pytest.raises(InputError, match=message):
        read_file(tmp_path / name)


def test_a_url_is_refused(tmp_path):
    (tmp_path / "table.csv").write_bytes(TEXT)
    with pytest.raises(InputError, match="only local files"):
        read_file((tmp_path / "table.csv").as_uri())


@pytest.mark.parametrize(
    "whole", [gzip.compress(TEXT * 50), parquet(pl.DataFrame({"a": range(50)})), workbook(one=[["a"], [1]])],
    ids=["gzip", "parquet", "xlsx"],
)  # fmt: skip
def test_a_truncated_file(read, whole):
    with pytest.raises(InputError, match="cut short"):
        read(whole[: len(whole) // 2])


def test_limits_on_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(content, "RATIO_APPLIES_FROM_BYTES", 1 << 20)
    with pytest.raises(InputError, match="500 times its size"):
        read(gzip.compress(b"0" * (4 << 20)))
    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", 1000)
    for packed in (gzip.compress(TEXT * 100), workbook(one=[["a"], [1]])):
        with pytest.raises(InputError, match="GiB, the limit"):
            read(packed)


def test_a_zip_archive_is_not_a_workbook(read):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("table.csv", TEXT)
    with pytest.raises(InputError, match="Unpack it"):
        read(output.getvalue())


def test_parquet_keeps_its_types(read):
    frame = pl.DataFrame({"a": pl.Series([1, None], dtype=pl.Int8), "b": ["12", "NA"], "c": [[1], [2]]})
    assert_frame_equal(read(parquet(frame)).frame, frame)
    assert read(parquet(frame), na_values=("NA",)).frame["b"].to_list() == ["12", None]


def test_a_sheet_is_read_as_its_csv_would_be(read):
    rows = [
        ["007", 1 / 3, 1, date(2024, 1, 2), datetime(2024, 1, 2, 3, 4), time(8, 30), True],
        ["042", 1.5e-12, "n/a", date(2024, 3, 4), datetime(2024, 3, 4), time(17), False],
        ["123", 2.0, 2**40, date(2024, 5, 6), datetime(2024, 5, 6, 7, 8), time(0, 1), True],
    ]
    header = ["code", "x", "n", "day", "at", "clock", "flag"]
    sheet = [[], ["Report"], [], header, *rows[:2], [], rows[2], ["Total", 2.3], [], ["Source: us"]]
    table = read(workbook(one=[[None, *cells] for cells in sheet]))
    rows[1][2] = None
    assert table.frame.columns == header
    assert table.frame.rows() == list(map(tuple, rows))
    assert table.frame["n"].dtype == pl.Int64
    assert "line 2 above" in table.notes[0]


def test_a_numeric_cell_is_not_misread_beside_decimal_commas(read):
    book = workbook(one=[["typed", "stored"], ["2,5", 1.234], ["1.234", 5], [1.234, 6]])
    assert read(book, decimal=",").frame.rows() == [(2.5, 1.234), (1234, 5), (1.234, 6)]


def test_choosing_a_sheet(read):
    book = workbook(blank=[], cover=[["Read me"], ["first"]], data=[["a", "b"], *ROWS], more=[["c"], [3]])
    table = read(book)
    assert table.frame.rows() == ROWS
    assert "'data'" in table.notes[0]
    assert read(book, sheet="more").frame.rows() == [(3,)]
    with pytest.raises(InputError, match="Did you mean 'more'"):
        read(book, sheet="mroe")


def test_choosing_a_sheet_logs_nothing(read, caplog):
    read(workbook(data=[["Title"], ["a", "b"], *ROWS], more=[["c"], [3]]))
    assert not caplog.records


@pytest.mark.parametrize(("name", "usable"), [("^a$", "^a$_"), ("", "x0_")])
def test_a_parquet_name_that_polars_would_mistake(name, usable, tmp_path):
    (path := tmp_path / "t.parquet").write_bytes(parquet(pl.DataFrame({name: ["x", "y"], "x0": [1, 2]})))
    expected = pl.DataFrame({usable: ["x", "y"], "x0": [1, 2]})
    assert_frame_equal(read_file(path).frame, expected)
    assert_frame_equal(Part(str(path)).read(expected.columns), expected)


def test_json_lines(read):
    records = [{"n": 1, "day": "2024-01-31"}] * 500 + [{"n": 2.5, "late": True}]
    for text in ("\n".join(map(json.dumps, records)), json.dumps(records, indent=1)):
        frame = read(text).frame
        assert frame.rows()[-2:] == [(1.0, date(2024, 1, 31), None), (2.5, None, True)]


def test_json_with_nesting_nan_and_mixed_types(read):
    frame = read('{"a": {"b": 1}, "c": [1, 2], "d": NaN, "e": "3"}\n\n{"a": null, "c": [], "d": 0.5, "e": 4}\n').frame
    assert frame.to_dict(as_series=False) == {
        "a.b": [1, None],
        "c": ["[1, 2]", "[]"],
        "d": [None, 0.5],
        "e": [3, 4],
    }


def test_json_integers_too_long_for_a_float_stay_apart(read):
    assert read(f'{{"a": {10**40}}}\n{{"a": {10**40 + 1}}}\n').frame["a"].n_unique() == 2


def test_json_lines_in_a_code_fence(read):
    assert read('```jsonl\n// exported\n{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}\n```\n').frame.rows() == ROWS


def test_broken_json_names_its_line(read):
    with pytest.raises(InputError, match="Line 3 is not valid JSON"):
        read('{"a": 1}\n{"a": 2}\n{"a": ')


def test_imports_stay_light(tmp_path):
    (tmp_path / "table.csv").write_bytes(TEXT)
    script = """
import sys
import infometer.sources.files.options
assert "polars" not in sys.modules
from infometer.sources.files.read import read_file
read_file(sys.argv[1])
assert not {"pandas", "pyarrow", "fastexcel", "charset_normalizer"} & set(sys.modules)
sys.modules.update(pandas=None, pyarrow=None)
assert read_file(sys.argv[2]).frame.shape == (2, 2)
"""
    (tmp_path / "table.xlsx").write_bytes(workbook(one=[["a", "b"], *ROWS]))
    subprocess.run([sys.executable, "-c", script, tmp_path / "table.csv", tmp_path / "table.xlsx"], check=True)
