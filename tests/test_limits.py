"""Input past a limit is refused before it is unpacked, in a process that has little memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
import numpy as np, scipy.sparse as sparse, infometer as im
for call in sys.argv[1:]:
    try:
        eval(call)
    except im.InputError as error:
        print(json.dumps([call, str(error)]), flush=True)
"""
FILES = {
    "wide.csv": "3,000,001 columns, past the limit of 2,097,152",
    "spaced.txt": "3,000,001 columns, past the limit of 2,097,152",
    "million.csv": "1,000,001 columns would take at least",
    "line.csv": "Line 1 is longer than the limit of 67,108,864",
    "blank.csv.gz": "more than 1,000,000 blank lines",
    "zeros.csv.gz": "500 times its size",
    "keys.jsonl": "50,000 records, with 50,001 different keys",
    "keys.json": "50,000 records, with 50,001 different keys",
    "deep.jsonl": "nested too deeply",
    "far.xlsx": "1,048,576 rows and 16,384 columns, past the limit of 500,000,000",
    "hollow.xlsx": "A sheet of 1,000,000 rows and 100 columns would take at least 3.0 GiB",
    "runs.parquet": "Its 40,000,000 rows and 4 columns would take at least 2.4 GiB",
    "empty.h5ad": "would take at least 1,024.0 GiB",
}
REFUSALS = {f"im.rank({name!r}, 'y')": message for name, message in FILES.items()} | {
    "im.rank(sparse.coo_array((100, 10**9)), 'x0')": "past the limit of 16,777,216",
    "im.rank(sparse.coo_array((2**34, 3)), 'x0')": "would take at least 128.0 GiB",
    "im.rank(np.broadcast_to(1.0, (4, 10**8)), 'x0')": "past the limit of 16,777,216",
    "im.associations(np.eye(20, 10_000))": "8,000 columns",
    "im.compare({'a': np.arange(2000), 'b': np.arange(2000) // 2}, by='b')": "2 to 200",
    "im.pairwise(np.full((100_000, 2), 0.5))": "100,000 × 100,000",
    "im.Distribution.from_samples(np.arange(4000).reshape(-1, 4)).probabilities": "50,000,000 cells",
}


def workbook_with_a_cell_at(address):
    """Its sheet still declares that it ends at B2."""
    whole, moved = io.BytesIO(), io.BytesIO()
    pl.DataFrame({"y": [1], "a": [2]}).write_excel(whole)
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(moved, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<c r="B2"', b'<c r="%s"' % address))
    return moved.getvalue()


def write_files(folder):
    import h5py
    import pyarrow as pa
    import pyarrow.parquet as pq

    records = [f'{{"y":1,"k{number}":1}}' for number in range(50_000)]
    contents = {
        "wide.csv": b"1," * 3_000_000 + b"1\n",
        "spaced.txt": b"1 " * 3_000_000 + b"1\n",
        "million.csv": b"1," * 1_000_000 + b"1\n",
        "line.csv": b"a" * 70_000_000,
        "blank.csv.gz": gzip.compress(b"\n" * 2**20) * 50,
        "zeros.csv.gz": gzip.compress(b"0" * 2**24) * 1000,
        "keys.jsonl": "\n".join(records).encode(),
        "keys.json": f"[{','.join(records)}]".encode(),
        "deep.jsonl": b'{"a":' * 100_000 + b"1" + b"}" * 100_000,
        "far.xlsx": workbook_with_a_cell_at(b"XFD1048576"),
        "hollow.xlsx": workbook_with_a_cell_at(b"CV1000000"),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    run = pa.table(dict.fromkeys("yabc", pa.nulls(1_000_000, pa.string())))
    with pq.ParquetWriter(folder / "runs.parquet", run.schema) as writer:
        for _ in range(40):
            writer.write_table(run)
    with h5py.File(folder / "empty.h5ad", "w") as file:
        file.create_dataset("X", (2**19, 2**19), np.float32, chunks=(64, 64))


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("limits"))
    command = [sys.executable, "-c", CAPPED, *REFUSALS]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
    return dict(map(json.loads, done.stdout.splitlines())), done.stderr


@pytest.mark.parametrize("call", REFUSALS)
def test_the_refusal_names_the_limit(call, outcome):
    messages, errors = outcome
    assert REFUSALS[call] in messages.get(call, ""), errors
