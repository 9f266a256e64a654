"""The arguments of the functions of samples, as one table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.samples import Sample
from infometer.jobs.samples import sample_of
from infometer.jobs.target import MOST_NUMBERED_CLASSES, are_classes
from infometer.parallel import thread_count
from infometer.sources.files.options import ReadOptions
from infometer.sources.opening import storage_of
from infometer.sources.storage import ColumnStorage
from infometer.sources.table import Table
from infometer.sources.values import Column, Levels, Numbers, aligned, column_of

_ROWS_PER_COMBINATION = 5
_GLANCE = 64


def _are_whole(values: np.ndarray) -> bool:
    """Missing and infinite values do not count."""
    return not (np.floor(values) < values).any()


def _columns(role: str, values: Any) -> list[Column]:
    if values is None and role == "given":
        return []
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise InputError(f"{role} must hold a value for each observation, not {values!r}.")
    if isinstance(values, list | tuple) and len(values) and hasattr(values[0], "shape") and np.ndim(values[0]) == 1:
        # A few long arrays are columns; many short ones are rows.
        values = dict(enumerate(values)) if len(values) < len(values[0]) else values
    first: Any = values[0] if isinstance(values, list | tuple) and len(values) else None
    if isinstance(values, Mapping) or len(getattr(values, "shape", ())) == 2 or np.ndim(first) == 1:
        storage = storage_of(values)
        if not storage.names:
            raise InputError(f"{role} has no columns.")
        return [storage.column(position) for position in range(len(storage.names))]
    return [column_of(values, role)]


@dataclass(frozen=True)
class Arguments:
    table: Table
    names: dict[str, list[str]]
    """The columns of each argument."""

    @classmethod
    def of(cls, *, threads: int | None = None, **roles: Any) -> "Arguments":
        """Each role, such as `x`, is one column or several. pandas objects are matched by their index."""
        names: dict[str, list[str]] = {}
        columns: dict[str, Column] = {}
        rows = next((values.index for values in roles.values() if hasattr(values, "reindex")), None)
        for role, values in roles.items():
            own = _columns(role, aligned(values, rows))
            names[role] = [role] if len(own) == 1 else [f"{role}[{at}]" for at in range(len(own))]
            columns.update(zip(names[role], own, strict=True))
        for name, column in columns.items():
            if isinstance(column, Levels) and column.problem:
                raise InputError(f"{name} {column.problem}.")
        storage = ColumnStorage(columns)
        if storage.rows == 0:
            raise InputError("The sample is empty.")
        return cls(Table((storage,), ReadOptions(), threads=thread_count(threads)), names)

    def with_labels_joined(self) -> "Arguments":
        """Several categorical columns are one, whose levels are their combinations, if those have enough rows."""
        table, names = self.table, dict(self.names)
        for role in ("x", "y"):
            if len(names[role]) > 1 and all(map(self._is_discrete, names[role])):
                labels = sample_of(table, names[role], as_labels=True).labels
                assert labels is not None
                levels = Levels(labels, pl.int_range(labels.max() + 1, eager=True).cast(pl.String))
                if _ROWS_PER_COMBINATION * len(levels.labels) <= len(labels):
                    table, names[role] = (
                        replace(table, storages=(*table.storages, ColumnStorage({role: levels}))),
                        [role],
                    )
        return Arguments(table, names)

    def _is_discrete(self, name: str) -> bool:
        column = self.table.column(name)
        if isinstance(column, Levels):
            return True
        if len(np.unique(column.values[:_GLANCE])) > MOST_NUMBERED_CLASSES + 1:  # One may be NaN.
            return False
        return are_classes(self.table.encode_column(name)[0].profiles[0])

    def _is_countable(self, name: str) -> bool:
        column = self.table.column(name)
        if isinstance(column, Levels) or column.values.dtype.kind in "iu":
            return True
        return (_are_whole(column.values[:_GLANCE]) and _are_whole(column.values)) or self._is_discrete(name)

    def counts(self, role: str) -> np.ndarray | None:
        """How often each combination of labels and whole numbers occurs; None if there are other numbers."""
        names = self.names[role]
        if not all(map(self._is_countable, names)):
            return None
        joint = self.table.joint(names)
        if any(column.axes["unresolved"][0] for column in joint.columns):  # More values than bins.
            joint = replace(self.table, reading=ReadOptions(text_columns=tuple(names))).joint(names)
        return joint.counts

    def sample(
        self, *roles: str, count_whole_numbers: bool = False, few_are_classes: bool = False, identifiers: bool = False
    ) -> Sample:
        """The columns of these roles, for an estimator that works on rows.

        Whole numbers are labels with `count_whole_numbers`, and a lone column of few values with `few_are_classes`.
        """
        names = [name for role in roles for name in self.names[role]]
        if count_whole_numbers:
            labels = tuple(filter(self._is_countable, names))
        else:
            labels = tuple(filter(self._is_discrete, names)) if few_are_classes and len(names) == 1 else ()
        return sample_of(replace(self.table, reading=ReadOptions(text_columns=labels)), names, identifiers=identifiers)

    def samples(self) -> tuple[Sample, Sample, Sample | None]:
        """`x`, `y` and any `given`, as an estimator of mutual information takes them."""
        given = self.sample("given") if self.names["given"] else None
        return self.sample("x"), self.sample("y", few_are_classes=True), given

    def refuse_probabilities(self, role: str) -> None:
        columns = [self.table.column(name) for name in self.names[role]]
        values = [each.values for each in columns if isinstance(each, Numbers) and 0 <= each.values[0] <= 1]
        if len(values) < len(columns) or all(each.dtype.kind != "f" for each in values):
            return
        shares = np.array(values, float)
        if (shares >= 0).all() and abs(shares.sum() - 1) < 1e-6 and not _are_whole(shares):
            raise InputError(
                f"{role} looks like probabilities, since its fractions add up to 1, but this function takes "
                "observations. For known probabilities use im.Distribution(p).entropy()."
            )
