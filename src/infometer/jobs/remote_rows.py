"""Clustering of rows that stay where they are: a sample seeds it, and each of Lloyd's steps is one pass."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from infometer.bregman.lloyd import Tally, lloyd
from infometer.bregman.planes import Planes, planes_of
from infometer.bregman.problem import DEFAULT_SMOOTHING, Problem
from infometer.bregman.profile import Profile, profile_of
from infometer.bregman.rows import Space, check_domain, dense
from infometer.errors import InputError
from infometer.jobs.features import Features
from infometer.options import Options, as_names
from infometer.render.view import counted, listed
from infometer.sources.databases.source import DatabaseSource
from infometer.sources.opening import open_source
from infometer.sources.source import Source
from infometer.sources.sums.rule import NO_CLUSTER, Quantity, Rule, Summer, Sums
from infometer.sources.table import Table
from infometer.sources.values import Levels

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 10_000_000
_FEWEST_SAMPLED = 1000
_MOST_PASSES = 50
_TOLERANCE = 1e-4
_SINGLE_PRECISION = 1e-5
_FAR = 1e150


def sample_of_source(source: Source, names: dict[str, list[str]], options: Options) -> Table:
    """`names` is what `open_source` gave. The source has already read its values, so text stays text."""
    # A database repeats the rows of its sample by their weights.
    weights = [] if isinstance(source, DatabaseSource) else names["weights"]
    wanted = [*names["columns"], *weights]
    frame = source.sample(wanted, min(SAMPLE_ROWS, max(_SAMPLE_CELLS // len(wanted), _FEWEST_SAMPLED)))
    kept: Options = {
        "categorical": [name for name in as_names(options.get("categorical")) if name in wanted],
        "missing": options.get("missing", "keep"),
        "threads": options.get("threads"),
    }
    table, _ = open_source(frame, kept, weights=weights)
    assert isinstance(table, Table)
    return replace(table, parse_text=False)


def _survey_rule(table: Table, features: Features, varies: np.ndarray) -> Rule:
    """All rows in one cluster, on the features that were chosen from the sample."""
    quantities = []
    for at in np.flatnonzero(varies[: features.numbers]):
        values = dense(features.values[:, [at]])
        fill = np.rint(values.mean()) if (values == np.rint(values)).all() else values.mean()
        quantities.append(Quantity(features.names[at], float(fill) if np.isfinite(fill) else 0.0))
    indicators = tuple(features.indicators[at] for at in np.flatnonzero(varies[features.numbers :]))
    slopes = np.zeros((1, np.count_nonzero(varies)))
    return Rule(tuple(quantities), indicators, np.zeros(1), slopes, (0,), table.drop_missing, surveys=True)


def _check_agreement(rule: Rule, found: Sums, sampled: Any) -> None:
    """The engine must have seen what the sample holds. Otherwise it reads that column in another way."""
    assert found.survey is not None
    own, count = profile_of(sampled, np.ones(sampled.shape[0])), len(rule.quantities)
    low, high = own.low[:count], own.high[:count]
    with np.errstate(invalid="ignore"):
        margin = _SINGLE_PRECISION * np.maximum(abs(low), abs(high))
        unseen = [
            *((low < found.survey[0] - margin) | (high > found.survey[1] + margin)),
            *(found.totals[0, count:] == 0),
        ]
    if any(unseen):
        columns = [each.column for each in rule.quantities] + [each.column for each in rule.indicators]
        raise InputError(
            f"The engine reads {columns[np.argmax(unseen)]!r} differently from its sample, as can happen with "
            "numbers stored as text. Cast it to a number or to text in a query, or leave it out."
        )


class Fit(NamedTuple):
    centres: np.ndarray
    sizes: np.ndarray
    rule: Rule


class _Assigner:
    """Translates between the generator's coordinates and the table's own."""

    def __init__(self, summer: Summer, rule: Rule, space: Space) -> None:
        self.summer, self.space = summer, space
        self.origin = space.leave(np.zeros_like(rule.slopes))[0]
        # Only numbers can lie so far from 0 that they would lose digits.
        self.taken = np.where(np.arange(len(self.origin)) < len(rule.quantities), self.origin, 0.0)
        quantities = tuple(replace(each, origin=at) for each, at in zip(rule.quantities, self.taken, strict=False))
        self.rule = replace(rule, quantities=quantities, positive_total=space.generator.sums_to_one, surveys=False)
        self.sums: Sums | None = None

    def tally(self, totals: np.ndarray, sizes: np.ndarray, taken: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        if self.space.generator.sums_to_one:
            return totals, totals.sum(1)
        shifted = totals + sizes[:, None] * (taken - self.origin)
        return replace(self.space, origin=None).enter(shifted)[0], sizes

    def assign(self, planes: Planes) -> Tally:
        generator, offsets, slopes = self.space.generator, planes.offsets, planes.slopes
        if generator.sums_to_one:  # A row's scores, times its total.
            offsets, slopes = np.zeros_like(offsets), slopes - offsets[:, None]
        if generator.linear_map is not None:
            slopes = slopes @ generator.linear_map.T
        if self.space.scales is not None:
            slopes = slopes / self.space.scales
        offsets = offsets + slopes @ (self.origin - self.taken)
        self.rule = replace(self.rule, offsets=offsets, slopes=slopes, numbers=tuple(range(len(offsets))))
        before, found = self.sums, self.summer.sums(self.rule)
        # An engine may add in another order each time, which must not pass for a move.
        same = before and (before.sizes == found.sizes).all() and np.allclose(before.totals, found.totals, 1e-11, 0)
        self.sums = before if before and same else found
        return Tally(*self.tally(self.sums.totals, self.sums.sizes, self.taken), bool(same))

    def farthest(self, planes: Planes, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """No rows are fetched, so a cluster that loses all of its own stays empty."""
        return np.empty((0, len(self.origin))), np.empty(0), np.empty(0, int)


@dataclass(frozen=True)
class RemoteRows:
    """The table behind a sample, and what one pass over all of it showed."""

    source: Source
    summer: Summer
    rule: Rule
    overall: Sums
    """The sums of all rows as one cluster, with their survey."""
    names: list[str]

    @classmethod
    def behind(
        cls, source: Source, summer: Summer, sample: Table, features: Features, varies: np.ndarray, notes: list[str]
    ) -> "RemoteRows":
        rule = _survey_rule(sample, features, varies)
        found = summer.sums(rule)
        assert found.survey is not None
        _check_agreement(rule, found, features.values[:, varies])
        if (gaps := found.survey[2]).any():
            where = listed([rule.quantities[at].column for at in np.flatnonzero(gaps)])
            notes.append(f"Filled {counted(int(gaps.sum()), 'missing value')} with the sample's mean, in {where}.")
        if found.rows > sample.length:
            notes.append(
                f"The columns, family, k, stability and defining columns come from a sample of {sample.length:,} "
                "rows, as does the share of the variation. The centres and sizes come from all rows."
            )
        return cls(source, summer, rule, found, [features.names[at] for at in np.flatnonzero(varies)])

    @property
    def ends(self) -> np.ndarray:
        """Each feature's least and greatest value."""
        assert self.overall.survey is not None
        return np.hstack([self.overall.survey[:2], np.tile([[0.0], [1.0]], len(self.rule.indicators))])

    def allows(self, space: Space) -> bool:
        return not space.generator.outside(self.ends).any()

    def _problem(self, assigner: _Assigner, of_sample: Problem) -> Problem:
        space, ends, generator = assigner.space, self.ends, assigner.space.generator
        with np.errstate(over="ignore"):
            check_domain(Profile(ends[0], (ends**2).sum(0), ends[0], ends[1]), generator, self.names)
        if generator.sums_to_one:
            low, high = ends[0] / ends[1].sum(), np.ones_like(ends[1])
        elif generator.linear_map is None:
            low, high = space.enter(ends)[0]
        else:
            low, high = np.full_like(ends[0], -_FAR), np.full_like(ends[0], _FAR)
        (total,), (mass,) = assigner.tally(self.overall.totals, self.overall.sizes, 0.0)
        problem = Problem(generator, np.clip(total / mass, low, high), low, high, mass, 0.0)
        # Only the rule for stopping depends on the information, so the sample's will do.
        phi_sum = mass * (problem.phi_of_mean + of_sample.information / of_sample.mass)
        return replace(
            problem, phi_sum=phi_sum, prior=DEFAULT_SMOOTHING * problem.reaches_edge * mass / self.overall.rows
        )

    def fit(self, space: Space, of_sample: Problem, start: np.ndarray, notes: list[str]) -> Fit:
        assigner = _Assigner(self.summer, self.rule, space)
        problem = self._problem(assigner, of_sample)
        if planes_of(space.generator, start).walls_decide:
            raise InputError("A centre lies on the edge of this divergence's domain. Load the table into memory.")
        descent = lloyd(problem, assigner, start, _MOST_PASSES, _TOLERANCE)
        assert assigner.sums is not None
        sizes = np.rint(assigner.sums.sizes).astype(np.int64)
        if not descent.converged:
            notes.append(f"Some rows were still changing cluster after {_MOST_PASSES} passes over the table.")
        if (left := self.source.rows - int(sizes.sum())) > 0:
            why = "missing values" + " or a total of 0" * space.generator.sums_to_one
            notes.append(f"{counted(left, 'row')} with {why} got no cluster.")
        return Fit(descent.centres, sizes, assigner.rule)

    def labelled(self, rule: Rule) -> tuple[Table, np.ndarray]:
        """The whole table in memory, and each stored row's cluster."""
        table = self.source.loaded("Labelling")
        assert isinstance(table, Table)

        def read(name: str) -> np.ndarray | Levels:
            return column if isinstance(column := table.column(name), Levels) else column.values

        labels = np.full(table.storages[0].rows, NO_CLUSTER, np.int32)
        labels[slice(None) if table.kept is None else table.kept] = rule.labels(read)
        return table, labels
