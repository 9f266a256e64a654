"""Files as people save them give the clean file's table."""

import gzip
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from infometer.errors import InputError
from infometer.sources.files import body

HEADER = "city,price,count,day\n"
ROWS = "Zürich,1.5,3,2024-01-15\nKöln,22.25,14,2024-02-03\nParis,-3.5,5,2024-03-25\nKöln,8.0,20,2024-11-30\n"
CLEAN = HEADER + ROWS
TABLE = pl.DataFrame(
    {
        "city": ["Zürich", "Köln", "Paris", "Köln"],
        "price": [1.5, 22.25, -3.5, 8.0],
        "count": [3, 14, 5, 20],
        "day": [date(2024, 1, 15), date(2024, 2, 3), date(2024, 3, 25), date(2024, 11, 30)],
    }
)
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())

SILENT = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "quoted": QUOTED,
    "space after separator": CLEAN.replace(",", ", "),
    "space around separator": CLEAN.replace(",", " , "),
    "space before quote": QUOTED.replace(",", ", "),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "rows of separators": HEADER + ",,,\n" + ROWS + ",,,\n, , ,\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": HEADER + ROWS.replace("\n", ",\n"),
    "trailing separator in header only": HEADER.replace("\n", ",\n") + ROWS,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "separate accents": CLEAN.replace("ö", "o\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "numpy header": "# " + CLEAN,
}
NOTED = {
    "windows-1252": (CLEAN.encode("cp1252"), "Windows-1252"),
    "title": ("Sales\n\n" + CLEAN, "line 1 above the table"),
    "title with commas": ("Sales, by city, 2024\n" + CLEAN, "line 1 above the table"),
    "padded title": ("Sales,,,\n,,,\n" + CLEAN, "line 1 above the table"),
    "export details": ("Exported,2024-05-01,,\nBy,Ann,,\n" + CLEAN, "lines 1, 2 above"),
    "group names": ("Place,Figures,,\n" + CLEAN, "line 1 above the table"),
    "comments above": ("# one, two, three, four\n#five\n" + CLEAN, "lines 1, 2 above"),
    "comment inside": (CLEAN.replace("Paris", "# checked, by, Ann, twice\nParis"), "1 comment: '# checked"),
    "units": (HEADER + ",EUR,pieces,\n" + ROWS, "line 2, which holds units"),
    "units in brackets": (HEADER + "[name],[EUR],[n],[date]\n" + ROWS, "line 2, which holds units"),
    "total": (CLEAN + "Total,28.25,42,\n", "last row as totals"),
    "total and mean": (CLEAN + ",,,\nTotal,28.25,42,\nMean,7.06,10,\n", "last 2 rows as totals"),
    "total without a label": (CLEAN + ",28.25,42,\n", "last row as totals"),
    "footnote": (CLEAN + ",,,\nFigures from the shop,,,\n", "text below the table"),
    "repeated header": (CLEAN.replace("Paris", HEADER + "Paris"), "1 row repeating the header"),
    "code fence": ("```csv\n" + CLEAN + "```\n", "line 7"),
    "markdown": (
        "".join(f"| {line.replace(',', ' | ')} |\n" for line in (HEADER + "---,---,---,---\n" + ROWS).split()),
        "line 2",
    ),
}


@pytest.mark.parametrize("form", SILENT)
def test_forms_read_without_a_note(read, form):
    table = read(SILENT[form])
    assert_frame_equal(table.frame, TABLE)
    assert table.notes == []


@pytest.mark.parametrize("form", NOTED)
def test_forms_read_with_a_note(read, form):
    content, note = NOTED[form]
    table = read(content)
    assert_frame_equal(table.frame, TABLE)
    assert note in " ".join(table.notes)


def test_options_overrule_what_is_worked_out(read):
    assert_frame_equal(read("a,b,c,d\n" + CLEAN, skip_rows=1).frame, TABLE)
    assert_frame_equal(read(CLEAN.replace(",", "~"), separator="~").frame, TABLE)
    assert read("имя,n\nЯна,1\n".encode("cp1251"), encoding="cp1251").frame.to_dicts() == [{"имя": "Яна", "n": 1}]
    assert read(CLEAN + "Total,1,2,\n", totals=False).frame["city"][-1] == "Total"
    assert read(CLEAN, totals=True).frame.height == 3
    assert read("7,3\n1,2\n", header=True).frame.to_dicts() == [{"7": 1, "3": 2}]
    assert read("a,b\nc,d\n", header=False).frame.rows() == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        (ROWS, ["x0", "x1", "x2", "x3"], 4),
        ("1,2,3\n4,7,9\n5,5,5\n", ["x0", "x1", "x2"], 3),
        ("p,x\ne,x\np,y\ne,y\n", ["x0", "x1"], 4),
        ("1,,,\n2,3,4,5\n6,7,8,9\n", ["x0", "x1", "x2", "x3"], 3),
        ("name,team\nAnn,red\nBob,red\n", ["name", "team"], 2),
        ("country,2019,2020\nPeru,5,6\nChad,7,8\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.3,0.4\n", ["0", "1", "2"], 2),
        ("400,402,404\n0.5,0.1,0.7\n0.2,0.3,0.4\n", ["400", "402", "404"], 2),
        ('"a","b"\n"r1",1,2\n"r2",3,4\n', ["row_name", "a", "b"], 2),
        ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n', ["row_name", "a", "b"], 2),
        (",a\n0,1.5\n1,2.5\n", ["x0", "a"], 2),
        ("a,a,,a_2,x2\n1,2,3,4,5\n", ["a", "a_3", "x2_2", "a_2", "x2"], 1),
        ("#CHROM\tPOS\nchr1\t5\nchr2\t7\n", ["#CHROM", "POS"], 2),
        ("# of rooms,price\n1,5\n2,7\n", ["# of rooms", "price"], 2),
        ("PAR1,x^2\n1,2\n", ["PAR1", "x^2"], 1),
        ("x^2,y\n1,2\n", ["x^2", "y"], 1),
        ("*,^a$,n\nu, v,1\nNA,w,n/a\n", ["*", "^a$_", "n"], 2),
        ('"two\nlines",b\n1,2\n', ["two lines", "b"], 1),
        ("price\n1,5\n2,5\n", ["price"], 2),
        ("name\nAnn Lee\nBob Ray\n", ["name"], 2),
        ("a,b\n1,2\n", ["a", "b"], 1),
        ("name,n\nAnn,oops\nBob,2\nCy,3\nDi,4\n", ["name", "n"], 4),
        ("colour,n\n#ff0000,1\n#00ff00,2\n", ["colour", "n"], 2),
        ("Exported,2024-05-01\nRows,3\n\nname,n\nAnn,1\nBob,2\nCy,3\n", ["name", "n"], 3),
        ("Report\nteam,colour\nAnn,red\nBob,blue\nCy,red\n", ["team", "colour"], 3),
        ('"colour"\n"r1","red"\n"r2","blue"\n"r3","red"\n', ["row_name", "colour"], 3),
        ("who,a,b\nAnn,n.d.,n.d.\nBob,5,6\nCy,6,7\nDi,8,9\n", ["who", "a", "b"], 4),
        ("gene,1,2,3,4,5\ng1,0,5,2,0,0\ng2,1,0,0,3,1\n", ["gene", "1", "2", "3", "4", "5"], 2),
        ("brand,n\nTotal,1\nShell,2\nTotal,3\n", ["brand", "n"], 3),
    ],
)
def test_names_and_rows(read, text, names, height):
    frame = read(text).frame
    assert (frame.columns, frame.height) == (names, height)


@pytest.mark.parametrize("misfit", ["9,9", "9,9,9,9", "x"])
@pytest.mark.parametrize("line", [2, 5, 700, 1002])
@pytest.mark.parametrize("cell", ["u", '"u,""v"""', '5" pipe'])
def test_a_ragged_row_is_set_aside_and_named(read, misfit, line, cell):
    lines = ["a,b,c", *(f"{index},{cell},{index % 7}" for index in range(1000))]
    lines.insert(line - 1, misfit)
    table = read("\n".join(lines) + "\n")
    assert table.frame["a"].to_list() == list(range(1000))
    assert set(table.frame["b"]) == {{'"u,""v"""': 'u,"v"'}.get(cell, cell)}
    assert len(table.notes) == 1
    assert f"line {line} has" in table.notes[0]


@pytest.mark.parametrize("cell", ["u", '"u\nv"'])
@pytest.mark.parametrize("last", ["99,u,1", "99,u,2.5\n\n", "99,u\n", "99,u,1,1\n", "99,u,\n"])
@pytest.mark.parametrize("top", ["", '5" title\na,b,c\n'])
def test_reading_in_pieces_changes_nothing(read, monkeypatch, cell, last, top):
    text = top + "".join(f"{index},{cell},{index % 7}\n" for index in range(300)) + last
    whole = read(text)
    monkeypatch.setattr(body, "PIECE_BYTES", 401)
    in_pieces = read(text)
    assert_frame_equal(in_pieces.frame, whole.frame)
    assert in_pieces.notes == whole.notes


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_pieces_of_a_wide_file_are_joined(read, monkeypatch, pack):
    monkeypatch.setattr(body, "PIECE_BYTES", 401)
    monkeypatch.setattr(body, "WIDE_COLUMNS", 2)
    rows = [(index, f"u{index}", index / 4) for index in range(300)]
    frame = read(pack(("a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)).encode())).frame
    assert frame.rows() == rows
    assert frame.to_series().n_chunks() == 1


def test_line_numbers_count_the_breaks_inside_quotes(read):
    table = read('a,b,c\n1,"x\n\ny",2\n3,4\n5,z,\n6,w,7\n')
    assert table.frame.rows() == [(1, "x\n\ny", 2), (5, "z", None), (6, "w", 7)]
    assert "line 5 has 2 fields" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (HEADER, "no rows"),
        (CLEAN + 'Rome,"', "opens on line 6"),
        (CLEAN + 'Rome,"1,2', "opens on line 6"),
        ('a,b\n1,"x\n' + "2,y\n" * 500, "opens on line 2"),
        ("a,b\n" + "2,y\n" * 500 + '1,"x\n3,y\n', "opens on line 502"),
        ("a,b,c,d,e\n" + "1,2,3\n" * 5, "Line 1 has 5 fields"),
        ("a,b\n" + "1,x\n2,y\n3,y,z\n" * 20, "20 of 60 rows do not fit: line 4"),
        (bytes(range(256)) * 20, "binary"),
        (bytes(500), "binary"),
        (b"%PDF-1.7", "PDF"),
    ],
)
def test_unreadable_text_gets_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "options",
    [{"separator": ";;"}, {"decimal": ";"}, {"encoding": "klingon"}, {"skip_rows": -1}, {"skip_rows": 99},
     {"date_order": "iso"}, {"encoding": "ascii"}],
)  # fmt: skip
def test_a_wrong_option_is_named(read, options):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        read(CLEAN, **options)
