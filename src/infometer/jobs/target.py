"""The target of a job, checked and ready for other columns to be counted against."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from infometer.errors import InputError
from infometer.estimators.counting import Tables
from infometer.jobs.notes import column_notes
from infometer.sources.source import Against, Columns, Joint, Outcome, Source

MOST_NUMBERED_CLASSES = 20
_FEWEST_ROWS = 4


@dataclass(frozen=True)
class Target:
    source: Source
    """The table, without the rows that have no target."""
    name: str
    joint: Joint
    axis: np.ndarray
    notes: list[str]

    @property
    def column(self) -> Columns:
        return self.joint.columns[0]

    @property
    def has_classes(self) -> bool:
        return not self.axis["ordered"][0]

    @property
    def classes(self) -> list[str]:
        return self.column.value_names()

    @property
    def entropy(self) -> float:
        """In nats, as counted; infinite for a continuous target."""
        shares = self.joint.counts / self.joint.counts.sum()
        return float(-shares @ np.log(shares)) if self.has_classes else math.inf

    def scan(
        self, names: list[str], given: list[str], work: Callable[[Columns, list[Tables]], Outcome]
    ) -> Iterator[tuple[Columns, Outcome]]:
        """Give `work` batches of columns with their tables for the estimate and, if they differ, for the test."""
        if not given:
            against = Against(self.joint, self.joint.codes[0], self.axis)
            return self.source.scan(names, against, lambda columns, tables: work(columns, [tables]))
        from infometer.estimators.strata import Conditioning

        joint = self.source.joint([*given, self.name])
        given_axes = np.concatenate([column.axes for column in joint.columns[:-1]])
        conditioning = Conditioning(joint.codes[-1], self.axis, joint.codes[:-1], given_axes, joint.counts)
        if 4 * conditioning.matched > 3 * self.source.rows:
            raise InputError(
                f"Nearly every row has its own values of {', '.join(map(repr, given))}, so no rows can be "
                "compared given them. Give fewer columns, and no identifier."
            )
        against = Against(joint, conditioning.codes, conditioning.axis, conditioning.strata)
        return self.source.scan(names, against, lambda columns, tables: work(columns, conditioning.tables(tables)))


def share_of(nats: np.ndarray, entropy: np.ndarray | float) -> np.ndarray:
    """Of an entropy or, where that is infinite, of a continuous variable's variance were the two Gaussian."""
    return np.where(np.isinf(entropy), -np.expm1(-2 * nats), nats / np.maximum(entropy, 1e-300))


def are_classes(profile: np.void) -> bool:
    """A few numbers, each often repeated, are class labels."""
    return bool(profile["distinct"] <= min(MOST_NUMBERED_CLASSES, profile["present"] // 3))


def prepare_target(source: Source, name: str) -> Target:
    joint, notes = source.joint([name]), []
    if problem := joint.columns[0].problem:
        raise InputError(f"The target {name!r} {problem}.")
    present = int(joint.columns[0].profiles["present"][0])
    if present < _FEWEST_ROWS:
        raise InputError(
            f"The target {name!r} has a value in {present} row{'s' * (present != 1)}, "
            f"and at least {_FEWEST_ROWS} are needed."
        )
    if (absent := source.rows - present) > 0:
        notes.append(f"{absent:,} row{'s' * (absent > 1)} with no {name} {'were' if absent > 1 else 'was'} left out.")
        source = source.where_present(name)
        joint = source.joint([name])
    column = joint.columns[0]
    profile = column.profiles[0]
    if profile["distinct"] == 1:
        raise InputError(f"The target {name!r} has the same value in every row, so there is nothing to learn.")
    if column.identifiers[0] or (column.kind == "categorical" and profile["distinct"] == present):
        raise InputError(
            f"{'Every' if profile['distinct'] == present else 'Nearly every'} class of the target {name!r} has "
            "just one row, as in an identifier. Choose a target whose values repeat, or a numeric one."
        )
    notes += [f"The target {name!r}: {note}." for note in column_notes(column, present) if note]
    return target_of(source, joint, notes)


def target_of(source: Source, joint: Joint, notes: list[str]) -> Target:
    axis = joint.columns[0].axes.copy()
    axis["ordered"] &= not are_classes(joint.columns[0].profiles[0])
    return Target(source, joint.columns[0].names[0], joint, axis, notes)
