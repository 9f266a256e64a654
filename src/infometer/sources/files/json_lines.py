"""JSON Lines, and a JSON array of records."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from infometer.errors import InputError
from infometer.limits import check_columns, check_memory
from infometer.sources.files.content import MAX_UNPACKED_RATIO, Content, is_runaway
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.raw import RawTable, usable_name
from infometer.sources.files.spellings import COMMENT_MARKS

_FLAT_TYPES = (pl.Int64, pl.Float64, pl.Boolean, pl.String, pl.Null)
_FEW_KEYS = 100
_GLIMPSE_BYTES, _GLIMPSES_APART = 4096, 64


def read_json(content: Content, options: ReadOptions) -> RawTable:
    frame = _read_flat(content)
    if frame is None:
        frame = _read_as_text(content)
    return RawTable(RawTable(frame).with_text(options.text_columns))


def _read_flat(content: Content) -> pl.DataFrame | None:
    """The fast way, for records that hold only plain values."""
    if content.read(1) != b"{" or not _looks_regular(content):
        return None
    with suppress(pl.exceptions.PolarsError), content.open() as stream:
        schema = pl.scan_ndjson(stream, infer_schema_length=None).collect_schema()
        named_plainly = all(name and name == usable_name(name) for name in schema)
        if named_plainly and all(dtype in _FLAT_TYPES for dtype in schema.dtypes()):
            stream.seek(0)
            if len(schema) > _FEW_KEYS:
                _check_size(sum(1 for _ in stream), len(schema), content)
                stream.seek(0)
            return pl.read_ndjson(stream, schema=schema).cast({pl.Null: pl.String})
    return None


def _looks_regular(content: Content) -> bool:
    """Whether lines from all over the file share their keys. Polars takes rows × keys steps just to list them."""
    keys: list[bytes] = []
    lines = 0
    with content.open() as stream:
        while glimpse := stream.read(_GLIMPSE_BYTES) + stream.readline():
            keys += re.findall(rb'"([^"]*)" ?:', glimpse)
            lines += max(glimpse.count(b"\n"), 1)
            stream.seek(_GLIMPSES_APART * len(glimpse), io.SEEK_CUR)
    distinct = len(set(keys))
    check_columns(distinct, in_file=True)
    return distinct <= _FEW_KEYS + 10 * len(keys) / lines


def _check_size(rows: int, keys: int, content: Content) -> None:
    what = f"Its {rows:,} records, with {keys:,} different keys among them,"
    remedy = 'If the keys are data, make them values, as in {"name": "k1", "value": 1}.'
    if is_runaway(size := 8 * rows * keys, content.size):
        raise InputError(f"{what} make a table past the limit of {MAX_UNPACKED_RATIO} times its size. {remedy}")
    check_columns(keys, in_file=True)
    check_memory(size, what, "Save fewer records or keys.")


def _read_as_text(content: Content) -> pl.DataFrame:
    """The careful way: nested objects become columns such as "a.b", and lists stay JSON text."""
    try:
        rows = [dict(_flattened(record, "")) for record in _records(content)]
    except RecursionError:
        raise InputError("Its records are nested too deeply. Save them with fewer levels.") from None
    names = dict.fromkeys(name for row in rows for name in row)
    _check_size(len(rows), len(names), content)
    # An object that is null in some records is already there as its fields.
    parents = {name.rpartition(".")[0] for name in names}
    columns = [pl.Series(name, [row.get(name) for row in rows], pl.String) for name in names]
    return pl.DataFrame([column for column in columns if column.count() or column.name not in parents])


def _records(content: Content) -> Iterator[dict[str, Any]]:
    stream = io.StringIO(content.read().decode("utf-8-sig"))
    lines = ["\n" if line.startswith(COMMENT_MARKS) else line for line in stream]
    first_line = next(filter(None, map(str.strip, lines)), "")
    is_document = first_line.startswith("[") or first_line == "{"
    for number, line in enumerate(["".join(lines)] if is_document else lines, 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line.rstrip())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"Line {number + getattr(error, 'lineno', 1) - 1} is not valid JSON "
                f"({getattr(error, 'msg', 'nested too deeply')}). "
                "The file may be cut short; if not, correct that line."
            ) from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError(f'Line {number} holds something other than records such as {{"name": 1}}.')
            yield record


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        name = usable_name(_valid(prefix + key)) or "unnamed"
        if isinstance(value, dict):
            yield from _flattened(value, name + ".")
        elif value is None:
            yield name, None
        else:
            yield name, _valid(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _valid(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is not Unicode."""
    return text if text.isascii() else text.encode(errors="replace").decode()
