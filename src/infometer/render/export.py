"""Results as files."""

from __future__ import annotations

import json
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from infometer.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".parquet")
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
# Matplotlib's settings and the filters of warnings belong to the whole process.
_drawing = Lock()


def csv_text(table: pl.DataFrame, separator: str = ",") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guarded(text: Any) -> Any:
        formula = text.str.contains(r"^\s*[=+\-@]|^[\t\r]") & text.cast(pl.Float64, strict=False).is_null()
        return pl.when(formula).then("'" + text).otherwise(text).name.keep()

    flat = table.with_columns(pl.col(pl.List(pl.String)).list.join("; "))
    flat = flat.with_columns(guarded(pl.col(pl.String)), pl.col(pl.Duration).dt.to_string())
    flat.columns = pl.DataFrame({"name": flat.columns}).select(guarded(pl.col("name")))["name"].to_list()
    return flat.write_csv(separator=separator)


def json_text(table: pl.DataFrame, facts: dict[str, Any]) -> str:
    head = json.dumps(facts, ensure_ascii=False)
    return f'{head[:-1]}, "rows": {table.write_json()}}}\n'


def checked_suffix(path: str | os.PathLike[str], suffixes: tuple[str, ...]) -> str:
    """The path's extension, once it is known that such a file can be written there."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {os.fspath(path)!r}. End the name in {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {os.fspath(path)!r}: the folder {str(target.parent)!r} does not exist.")
    return target.suffix.lower()


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes its name only once it is complete."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)!r}: {error.strerror or error}.") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_figure(figure: Figure, file: IO[bytes], suffix: str) -> None:
    from matplotlib import rc_context

    # In SVG, names stay text, which the viewer's fonts can draw in any script; and the same plot gives the same bytes.
    with _drawing, warnings.catch_warnings(), rc_context({"svg.fonttype": "none", "svg.hashsalt": "infometer"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=suffix[1:], dpi=150, metadata={"Date": None} if suffix == ".svg" else None)
