"""The settings that settle what a file leaves open. Importing this loads nothing heavy."""

import re
from dataclasses import dataclass

from infometer.errors import InputError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def option(name: str) -> str:
    """An option as both the command line and Python spell it, for messages."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left as `None` is worked out from its content."""

    separator: str | None = None
    """The character between fields, or "tab" or "space"."""
    decimal: str | None = None
    """The decimal mark, "." or ",", for numbers such as 1,234 that can be read both ways."""
    encoding: str | None = None
    """The text encoding, such as "cp1251" or "shift_jis"."""
    header: bool | None = None
    """Whether the first row of the table holds the column names."""
    skip_rows: int | None = None
    """The number of lines above the table."""
    sheet: str | None = None
    """The name of the sheet to read from a workbook."""
    na_values: tuple[str, ...] = ()
    """Further spellings to read as missing."""
    text_columns: tuple[str, ...] = ()
    """Columns to keep as text, even if they look like numbers or dates."""
    date_order: str | None = None
    """The order in dates such as 01/02/03: "dmy", "mdy" or "ymd"."""
    totals: bool | None = None
    """Whether the last row holds totals and is to be set aside."""
    not_missing: tuple[str, ...] = ()
    """Spellings, such as N/A, that are real values and must not be read as missing."""

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            object.__setattr__(self, "separator", separator)
            is_one_byte = isinstance(separator, str) and len(separator) == 1 and separator.isascii()
            if not is_one_byte or separator in '"\r\n\0':
                self._refuse("separator", 'one ASCII character other than a quote, or "tab" or "space"')
        for name in ("na_values", "not_missing"):
            # How Python keeps an argument's bytes that are not in the terminal's encoding.
            if re.search("[\ud800-\udfff]", "".join(getattr(self, name))):
                self._refuse(name, "valid Unicode text")
        if self.decimal not in (None, ".", ","):
            self._refuse("decimal", '"." or ","')
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            self._refuse("date_order", '"dmy", "mdy" or "ymd"')
        if self.skip_rows is not None and (not hasattr(self.skip_rows, "__index__") or self.skip_rows < 0):
            self._refuse("skip_rows", "a whole number, 0 or more")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                self._refuse("encoding", 'the name of a text encoding, such as "cp1252"')

    def _refuse(self, name: str, expected: str) -> None:
        raise InputError(f"{option(name)} must be {expected}, not {getattr(self, name)!r}.")
