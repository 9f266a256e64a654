"""From bytes in any encoding to UTF-8, which is what Polars reads."""

import codecs
import re

from infometer.errors import InputError
from infometer.sources.files.content import CHUNK_BYTES, Content
from infometer.sources.files.options import option

# Left unrestricted, the guess mistakes Western files for other alphabets.
_GUESSED_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])
_BYTES_INSPECTED = 1 << 14
_LONE_RETURN = rb"\r[^\n]"
# Polars would try to unpack text that starts so.
_MISTAKEN_FOR_ZLIB = (b"x^", b"x\x01", b"x\xda")


def is_plain(content: Content, encoding: str | None) -> bool:
    """Whether `as_utf8` would change nothing."""
    head = content.read(_BYTES_INSPECTED)
    is_told_otherwise = encoding is not None and codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")
    needs_mending = _is_binary(head) or re.search(_LONE_RETURN, head) or head.startswith(_MISTAKEN_FOR_ZLIB)
    return not is_told_otherwise and not needs_mending and _is_utf8(content)


def _is_binary(head: bytes) -> bool:
    return len(head) - len(head.translate(None, _CONTROL_BYTES)) > len(head) / 20


def as_utf8(content: Content, encoding: str | None, notes: list[str]) -> Content:
    """The same text in UTF-8, with line ends that Polars knows."""
    if encoding is not None:
        content = Content(_decode_as_told(content.read(), encoding))
    elif not _is_utf8(content):
        content = Content(_decode_by_guess(content.read(), notes))
    head = content.read(_BYTES_INSPECTED)
    if _is_binary(head):
        raise _not_text()
    if re.search(_LONE_RETURN, head):
        content = Content(re.sub(rb"\r+\n|\r", b"\n", content.read()))
    if head.startswith(_MISTAKEN_FOR_ZLIB):
        return Content(codecs.BOM_UTF8 + content.read())
    return content


def _is_utf8(content: Content) -> bool:
    """Whether Polars can take the bytes as they are, which saves a copy of the file."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with content.open() as stream:
        try:
            while chunk := stream.read(CHUNK_BYTES):
                if "\0" in decoder.decode(chunk):
                    return False
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return True


def _decode_as_told(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} is not {encoding} text. Give the file's encoding with {option('encoding')}."
        ) from None


def _decode_by_guess(data: bytes, notes: list[str]) -> bytes:
    from charset_normalizer import from_bytes

    # Tables are full of punctuation, which the default threshold takes for a failed decoding.
    match = from_bytes(data, cp_isolation=_GUESSED_ENCODINGS, threshold=10.0).best()
    if match is None:
        raise _not_text()
    if match.encoding == "cp1252":
        notes.append(f"Read as Windows-1252 text. If letters look wrong, give {option('encoding')}.")
    return str(match).encode()


def _not_text() -> InputError:
    return InputError(
        "This is a binary file, or text in an unknown encoding. CSV, TSV, JSON Lines, Parquet and xlsx "
        f"are read; if it is text, give {option('encoding')}."
    )
