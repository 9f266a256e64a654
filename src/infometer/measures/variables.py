"""The names of a distribution's variables and the labels of their outcomes, and how users refer to them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple, Self

from infometer.errors import InputError, unknown_name
from infometer.measures.joint import Axes, union

Variable = str | int
Group = Variable | Sequence[Variable]


@cache
def default_names(count: int) -> tuple[str, ...]:
    """x0, x1, ..."""
    return tuple(f"x{axis}" for axis in range(count))


def is_collection(value: Any) -> bool:
    """True for a list of things, and false for a single name or number."""
    return not isinstance(value, (str, bytes, int)) and isinstance(value, Iterable)


def named_axes(group: Any, names: Sequence[str]) -> Axes:
    """The axes that a name, an axis number or a list of them refers to."""
    if isinstance(group, str):
        if group not in names:
            raise unknown_name("variable", group, names)
        return (names.index(group),)
    if isinstance(group, (int, Integral)) and not isinstance(group, bool):
        if not -len(names) <= int(group) < len(names):
            raise InputError(f"There is no axis {group}. The axes are 0 to {len(names) - 1}.")
        return (int(group) % len(names),)
    if not is_collection(group) or isinstance(group, Mapping):
        raise InputError(f"A variable is a name, an axis number or a list of them, not {group!r}.")
    return union(*(named_axes(member, names) for member in group))


def measured_axes(group: Any, names: Sequence[str]) -> Axes:
    """Like `named_axes`, for a group that must not be empty."""
    axes = named_axes(group, names)
    if not axes:
        raise InputError("The list of variables is empty. Name at least one.")
    return axes


def measured_or_rest(group: Any, given: Axes, names: Sequence[str]) -> Axes:
    """The axes of a group, or for `None` all that are not given."""
    if group is not None:
        return measured_axes(group, names)
    if not given:
        return tuple(range(len(names)))
    rest = tuple(axis for axis in range(len(names)) if axis not in given)
    if not rest:
        raise InputError("Every variable is given, so none is left to measure. Name one, or give fewer.")
    return rest


def measured_pair(x: Any, y: Any, given: Axes, names: Sequence[str]) -> tuple[Axes, Axes]:
    """The axes of two groups, which may both be `None` if only two variables are not given."""
    if x is not None and y is not None:
        return measured_axes(x, names), measured_axes(y, names)
    rest = measured_or_rest(None, given, names)
    if x is not None or y is not None or len(rest) != 2:
        raise InputError("Name both x and y. They can be left out only when there are just two variables.")
    return rest[:1], rest[1:]


def measured_groups(groups: Any, given: Axes, names: Sequence[str]) -> list[Axes]:
    """The axes of each entry of a list, or for `None` each variable that is not given."""
    if groups is None:
        return [(axis,) for axis in measured_or_rest(None, given, names)]
    entries = list(groups) if is_collection(groups) else [groups]
    measured_axes(entries, names)
    return [measured_axes(entry, names) for entry in entries]


class Variables(NamedTuple):
    """One name, and one sequence of labels, for each axis."""

    names: tuple[str, ...]
    labels: tuple[Sequence[Any], ...]

    @classmethod
    def checked(cls, shape: tuple[int, ...], names: Any, labels: Any) -> Self:
        """From a user's names and labels, either of which may be `None`."""
        names = default_names(len(shape)) if names is None else _checked_names(names, len(shape))
        outcomes: list[Sequence[Any]] = [range(size) for size in shape]
        if labels is not None:
            for axis, axis_labels in _labels_by_axis(labels, names).items():
                outcomes[axis] = _checked_labels(axis_labels, names[axis], shape[axis])
        return cls(names, tuple(outcomes))

    def only(self, axes: Axes) -> "Variables":
        """These axes alone, in this order."""
        return Variables(tuple(self.names[axis] for axis in axes), tuple(self.labels[axis] for axis in axes))

    def title(self, axes: Axes) -> str:
        """What to call a group."""
        return ", ".join(self.names[axis] for axis in axes)

    def condition(self, given: Any) -> str:
        """What is given, in words: "a, b" or "a = 1, b = high"."""
        if isinstance(given, Mapping):
            return ", ".join(f"{self.title(named_axes(key, self.names))} = {given[key]}" for key in given)
        return "" if given is None else self.title(named_axes(given, self.names))

    def outcomes(self, chosen: Mapping[Variable, Any]) -> dict[int, int]:
        """{variable: label} as {axis: position of the label}."""
        positions = {}
        for variable, label in chosen.items():
            axis = _single_axis(variable, self.names)
            try:
                positions[axis] = self.labels[axis].index(label)
            except ValueError:
                what = f"outcome of {self.names[axis]!r} equal to"
                raise unknown_name(what, label, self.labels[axis]) from None
        return positions


def _single_axis(variable: Any, names: Sequence[str]) -> int:
    if is_collection(variable):
        raise InputError(f"Each key must be one variable, not the group {variable!r}.")
    return named_axes(variable, names)[0]


def _checked_names(names: Any, count: int) -> tuple[str, ...]:
    names = tuple(names) if is_collection(names) else (names,)
    if len(names) != count:
        raise InputError(f"There are {len(names)} names for {count} variables. Give one name for each.")
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"The name {name!r} is not a string. Numbers refer to axes, so use strings.")
    _refuse_repeats(names, "The name")
    return names


def _labels_by_axis(labels: Any, names: tuple[str, ...]) -> dict[int, Any]:
    if isinstance(labels, Mapping):
        return {_single_axis(variable, names): outcomes for variable, outcomes in labels.items()}
    lists = list(labels) if is_collection(labels) else []
    if len(names) == 1 and lists and not (len(lists) == 1 and is_collection(lists[0])):
        return {0: lists}
    if len(lists) != len(names):
        raise InputError(f"labels must be a dict from variable to labels, or {len(names)} lists of labels.")
    return dict(enumerate(lists))


def _checked_labels(labels: Any, name: str, size: int) -> tuple[Any, ...]:
    labels = tuple(labels) if is_collection(labels) else (labels,)
    if len(labels) != size:
        raise InputError(f"{name!r} has {size} outcomes but {len(labels)} labels. Give one label for each.")
    try:
        _refuse_repeats(labels, f"In {name!r}, the label")
    except TypeError:
        raise InputError(f"The labels of {name!r} must be single values, such as strings or numbers.") from None
    return labels


def _refuse_repeats(values: tuple[Any, ...], what: str) -> None:
    if len(set(values)) < len(values):
        ((repeated, _),) = Counter(values).most_common(1)
        raise InputError(f"{what} {repeated!r} appears more than once. Make each one distinct.")
