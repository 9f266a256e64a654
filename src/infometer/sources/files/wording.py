"""Phrases that notes and errors share."""

from collections.abc import Iterable

_ITEMS_LISTED = 5
_CHARACTERS_SHOWN = 50


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…")


def listed(items: Iterable[str | int]) -> str:
    """The first few texts or line numbers, and how many more there are."""
    items = list(items)
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:_ITEMS_LISTED])
    return shown + (f" and {len(items) - _ITEMS_LISTED:,} more" if len(items) > _ITEMS_LISTED else "")


def lines(numbers: list[int]) -> str:
    return f"line{'' if len(numbers) == 1 else 's'} {listed(numbers)}"


def first_line(error: BaseException) -> str:
    """The part of a library's message that gives the cause."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".")
