"""Text that is read in pieces gives the table and the notes that reading it whole gives."""

import gc
import gzip
import tempfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import infometer as im
from infometer.sources.chunks.files import FileChunks
from infometer.sources.files import body, spooling
from infometer.sources.files.large import large_table
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.read import read_file

pytestmark = pytest.mark.usefixtures("streaming")

ROWS = 600
HEADER = "city,price,count,code,day,sold"


def line(row):
    city = ["Zürich", "Köln", "Paris"][row % 3]
    return f"{city},{row * 0.37:.2f},{row % 7},{1000 + row},2024-01-{row % 28 + 1:02},{str(row % 2 == 0).lower()}"


def text(changed=None, above=(), below=(), each=line):
    lines = [(changed or {}).get(row, each(row)) for row in range(ROWS)]
    return "\n".join([*above, HEADER, *lines, *below]) + "\n"


def with_cell(position, cell):
    """Every row has `cell(row)` there, unless that is None."""

    def changed(row):
        cells = line(row).split(",")
        cells[position] = cells[position] if cell(row) is None else cell(row)
        return ",".join(cells)

    return text(each=changed)


def late(position, cell):
    return with_cell(position, lambda row: cell if row == 450 else None)


# These need no column whole.
FLAT = {
    "clean": text(),
    "title": text(above=["Sales report", ""]),
    "no header": text().partition("\n")[2],
    "windows": "\ufeff" + text().replace("\n", "\r\n"),
    "decimal commas": text().replace(",", ";").replace(".", ","),
    "spaces": text().replace(",", " "),
    "spare separator": text().replace("\n", ",\n"),
    "late fraction": late(2, "2.6"),
    "late NA": late(1, "NA"),
    "late NA in text": late(0, "NA"),
    "late question mark": late(5, "?"),
    "NA among codes": with_cell(0, lambda row: "NA" if row > 500 else ["DE", "FR"][row % 2]),
    "None is a word": with_cell(0, lambda row: "None" if row < 400 else None),
    "blank at first": with_cell(1, lambda row: "" if row < 400 else None),
    "age bands": with_cell(0, lambda row: ["18-24", "25-34", "3rd"][row % 3]),
    "moments": with_cell(4, lambda row: f"2024-01-02T10:{row % 60:02}:00Z"),
    "padding": late(0, "  Paris "),
    "line breaks in quotes": with_cell(0, lambda row: '"two\nlines"' if row % 2 else None),
    "stray quote": late(0, '5" disk'),
    "ragged": text({250: "Bonn,1.5", 420: line(1) + ",9", 590: "Bonn"}),
    "comments and blanks": text({240: "# paused", 300: "", 430: ",,,,,", 500: "# resumed"}),
    "repeated headers": text({260: HEADER, 520: HEADER}),
    "totals": text(below=["Total,1,2,,,", "", "Source: the office,,,,,"]),
    "unlabelled totals": text(below=[f",,{sum(row % 7 for row in range(ROWS))},,,"]),
    "a city named Total": text({5: "Total" + line(5)[5:], 599: "Total" + line(599)[5:]}),
}
IRREGULAR = {
    "late word": late(1, "<LOD"),
    "late leading zero": late(3, "0042"),
    "late thousands": late(2, '"1,234"'),
    "late long integer": late(3, "1" * 25),
    "late text": with_cell(2, lambda row: f"w{row}" if row > 300 else None),
    "day first, shown late": with_cell(4, lambda row: "25/02/2024" if row == 590 else "01/02/2024"),
    "late time of day": late(4, "2024-01-02 10:00:00"),
    "prices": with_cell(1, lambda row: f"${row}.50"),
}


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr(body, "PIECE_BYTES", 5000)


def assert_read_alike(path, **options):
    notes, reading = [], ReadOptions(**options)
    parts, whole = large_table(path, reading, notes), read_file(path, reading)
    assert len(parts.members) > 2
    assert_frame_equal(FileChunks(parts, 1).whole(""), whole.frame, check_exact=True)
    assert sorted(notes) == sorted(whole.notes)


@pytest.mark.parametrize("case", FLAT | IRREGULAR)
def test_pieces_give_the_whole(case, tmp_path, monkeypatch):
    if case in FLAT:
        monkeypatch.delattr(spooling, "assign_types")
    (tmp_path / "table.csv").write_bytes((FLAT | IRREGULAR)[case].encode())
    assert_read_alike(tmp_path / "table.csv")


def test_options_and_several_files(tmp_path):
    (tmp_path / "a.csv").write_text(text())
    (tmp_path / "b.csv").write_text(late(1, "NA").replace("Paris", "N/A"))
    assert_read_alike(tmp_path / "*.csv", na_values=("Köln",), text_columns=("code",), not_missing=("N/A",))


@pytest.mark.parametrize(
    "content",
    [
        text(dict.fromkeys(range(300, 600), "a,b")),
        text({550: '"Bonn,1,2'}),
        with_cell(4, lambda _: "01/02/2024"),
        HEADER,
    ],
    ids=["ragged", "open quote", "day or month", "no rows"],
)
def test_faults_get_the_same_message(content, tmp_path):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(im.InputError) as whole:
        read_file(tmp_path / "table.csv")
    with pytest.raises(im.InputError) as streamed:
        large_table(tmp_path / "table.csv", ReadOptions(), [])
    assert str(streamed.value) == str(whole.value)


@pytest.mark.parametrize(
    "content", [text().encode("cp1252"), gzip.compress(text().encode()), b'{"a": 1}\n'], ids=range(3)
)
def test_other_files_are_loaded(content, tmp_path):
    (tmp_path / "table").write_bytes(content)
    assert large_table(tmp_path / "table", ReadOptions(), []) is None


def test_rank_leaves_no_copy_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (tmp_path / "table.csv").write_text(text())
    ranking = im.rank(tmp_path / "table.csv", "city")
    assert_frame_equal(ranking.table, im.rank(pl.read_csv(tmp_path / "table.csv", try_parse_dates=True), "city").table)
    gc.collect()
    assert not list(scratch.iterdir())
