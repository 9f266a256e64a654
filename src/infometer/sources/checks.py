"""What a table's names and weights must be, in the same words wherever its rows are."""

from collections import Counter
from collections.abc import Sequence

from infometer.errors import InputError

_MOST_WEIGHT = 2**50


def check_distinct_names(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise InputError(f"{times} columns are named {name!r}. Give each column its own name.")


def weights_not_numbers(name: str) -> InputError:
    return InputError(f"The weights, {name!r}, must be numbers: how many times each row was seen.")


def weights_not_whole(name: str, found: str) -> InputError:
    return InputError(
        f"The weights, {name!r}, must be whole numbers from 0 up that say how many times each row was seen, "
        f"but {found}."
    )


def check_total_weight(name: str, total: float, *, so_far: bool = False) -> None:
    """`so_far` says that rows may follow, which could only add to the total."""
    if total > _MOST_WEIGHT or not (total or so_far):
        amount = f"{total:g} or more" if so_far else f"{total:g}"
        raise InputError(f"The weights, {name!r}, add up to {amount}. The total must be 1 to 2^50.")
