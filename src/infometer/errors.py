"""The one error that bad input raises, and help in wording it."""

from collections.abc import Iterable
from difflib import get_close_matches

_NAMES_LISTED = 12


class InputError(ValueError):
    """Bad input. The message names the column or line, the cause and the remedy."""


def unknown_name(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = [str(candidate) for candidate in known]
    if "," in str(name) and set(map(str.strip, str(name).split(","))) <= set(names):
        return InputError(f"There is no {what} {name!r}. Separate several with spaces, or in Python give a list.")
    folded = {candidate.casefold(): candidate for candidate in reversed(names)}
    nearest = get_close_matches(str(name).casefold(), folded, n=1)
    if nearest:
        return InputError(f"There is no {what} {name!r}. Did you mean {folded[nearest[0]]!r}?")
    listed = ", ".join(map(repr, names[:_NAMES_LISTED]))
    rest = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return InputError(f"There is no {what} {name!r}. The choices are {listed}{rest}.")
