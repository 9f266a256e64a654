"""From what the user named to bytes: paths, globs, pipes, standard input and gzip."""

import io
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

from infometer.errors import InputError
from infometer.sources.files.wording import first_line

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

CHUNK_BYTES = 1 << 18
MAX_UNPACKED_BYTES = 2 << 30
# Real tables pack less tightly than this, so a runaway file is stopped long before the size limit.
MAX_UNPACKED_RATIO = 500
RATIO_APPLIES_FROM_BYTES = 128 << 20


@dataclass(frozen=True)
class Content:
    """A file's bytes: an absolute path where Polars can read them in place, else the bytes themselves."""

    source: str | bytes

    def open(self) -> BinaryIO:
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else open(self.source, "rb")

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @property
    def size(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else os.path.getsize(self.source)

    def last_bytes(self, size: int) -> bytes:
        with self.open() as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - size))
            return stream.read()


def find_paths(source: Source) -> list[str]:
    """The files that a path, a glob or several of them name, each once. "-" is standard input."""
    named = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not named:
        raise InputError("No file was given. Name a file, a glob, or - for standard input.")
    return list(dict.fromkeys(path for name in named for path in _matches(os.fsdecode(name))))


def _matches(name: str) -> list[str]:
    if name == "-" or os.path.exists(name):
        return [name]
    if "://" in name:
        raise InputError(
            "That is a URL, and only local files are read. Download the file, or for a database use im.database(url)."
        )
    path = name if "\0" in name else os.path.expanduser(name)
    if os.path.exists(path):
        return [path]
    if "\0" not in path and re.search(r"[*?\[]", path):
        import glob

        if found := sorted(match for match in glob.glob(path, recursive=True) if not os.path.isdir(match)):
            return found
        raise InputError(f"No file matches {name!r}. Check the folder and the pattern.")
    raise InputError(f"There is no file {name!r}. {_nearest_file(path)}")


def _nearest_file(path: str) -> str:
    from difflib import get_close_matches

    folder, name = os.path.split(path)
    try:
        nearest = get_close_matches(name, os.listdir(folder or "."), n=1, cutoff=0.8)
    except (OSError, ValueError):
        nearest = []
    return f"Did you mean {os.path.join(folder, nearest[0])!r}?" if nearest else "Check the path."


def load(path: str) -> Content:
    """Open one path, reading a pipe to its end and unpacking gzip."""
    if path == "-":
        content = Content(_standard_input())
    elif os.path.isdir(path):
        raise InputError(f"This is a folder. Name a file in it, or a glob such as {os.path.join(path, '*.csv')!r}.")
    elif os.path.isfile(path):
        # Polars takes only paths that are valid Unicode.
        real = os.path.realpath(path)
        in_place = real.isprintable() and os.path.isfile(real)
        content = Content(real if in_place else Content(path).read())
    else:
        with open(path, "rb") as stream:
            content = Content(_drain(stream))
    return _gunzip(content) if content.read(2) == b"\x1f\x8b" else content


def _standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped in. Pipe a table to the command, or name a file.")
    return _drain(sys.stdin.buffer) if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode()


def _drain(stream: BinaryIO | io.BufferedIOBase, packed: BinaryIO | None = None) -> bytes:
    gathered = io.BytesIO()
    while chunk := stream.read(CHUNK_BYTES):
        gathered.write(chunk)
        check_unpacked_size(gathered.tell(), packed.tell() if packed else gathered.tell())
    return gathered.getvalue()


def _gunzip(content: Content) -> Content:
    import gzip
    import zlib

    try:
        with content.open() as packed, gzip.GzipFile(fileobj=packed) as stream:
            return Content(_drain(stream, packed))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise damaged("gzip", error) from None


def is_runaway(unpacked: int, packed: int) -> bool:
    return unpacked > max(RATIO_APPLIES_FROM_BYTES, MAX_UNPACKED_RATIO * packed)


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES / 2**30:g} GiB"
    elif is_runaway(unpacked, packed):
        limit = f"{MAX_UNPACKED_RATIO} times its size"
    else:
        return
    raise InputError(
        f"It comes to more than {limit}, the limit for compressed and piped data. "
        "Save it as a plain CSV or Parquet file, which has no limit."
    )


def damaged(kind: str, error: BaseException) -> InputError:
    return InputError(f"This {kind} file is cut short or damaged ({first_line(error)}). Copy or export it again.")
