"""The greedy search for a panel."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from infometer.estimators.panels.coded import Information, Key
from infometer.estimators.panels.criteria import PAIRWISE
from infometer.estimators.panels.labelled import Labelled
from infometer.estimators.panels.pairs import best_pair
from infometer.estimators.panels.panel import Panel, Standing
from infometer.estimators.significance import LEVEL

_DIGITS = 12  # Scores that agree this far are ties, and go to the first name.
_CANDIDATES_TESTED = 6
_COPIES_TESTED, _MOST_GIVEN = 32, 24
_ROWS_TO_DECIDE, _ROWS_TO_REPORT = 100_000, 25_000  # For the model: where it guides the choice, and where not.
_LEADERS, _SLOPE_WEIGHT = 96, 2.5
_ALIKE = 0.1  # The share of a column's entropy that makes another a possible copy or substitute.
_SUBSTITUTES_TRIED, _SUBSTITUTES_COMPARED = 6, 48
_SUBSTITUTE_SHARE = 0.7
_DETERMINED = 3.8  # Nats: all but 0.05% of a continuous target's variance.

# The default estimator's scores for some columns, given others.
FineScores = Callable[[Panel, list[int], list[int]], np.ndarray]


@dataclass
class Step:
    column: int
    p_value: float
    """That the best of as many noise columns would add as much."""
    forced: bool = False
    partner: int | None = None
    """The column with which alone it matters."""
    total: float = 0.0
    sparse: bool = False
    error_floor: float = math.nan
    substitutes: list[int] = field(default_factory=list)


def _best_of(p_value: float, tries: int) -> float:
    return -math.expm1(tries * math.log1p(-p_value)) if p_value < 1 else 1.0


class Search:
    """Iterating gives the steps. After them `stopped` is "size", "settled", "exhausted" or "noise"."""

    def __init__(
        self, table: Labelled, exact: np.ndarray, ordered: np.ndarray, continuous: bool, criterion: str,
        size: int | None, fine_scores: FineScores,
    ) -> None:  # fmt: skip
        self.coded = coded = table.coded
        self.exact, self.ordered, self.continuous = exact, ordered, continuous
        self.criterion, self.fine_scores = criterion, fine_scores
        self.rule = PAIRWISE.get(criterion)
        modelled_rows = _ROWS_TO_DECIDE if size is None or criterion == "auto" else _ROWS_TO_REPORT
        self.size, self.panel = size, Panel(table, modelled_rows, always_exact=criterion == "cmi")
        self.open = np.count_nonzero(coded.sizes, axis=1) > 1
        every = np.arange(len(self.open))
        alone = coded.information(every, self.panel.standing.key, chance=True)
        self.relevance, self.corrected_relevance = alone.gain, alone.gain - alone.chance
        self.folded = np.zeros(len(every))
        if self.rule and self.rule.fold is np.minimum:
            self.folded = self.relevance.copy() if self.rule.capped_by_relevance else self.folded + np.inf
        self.terms_folded = np.zeros(len(every), np.int64)
        self.copies = np.zeros(len(every), bool)
        # For each chosen column: its key, and what it shares with the columns counted so far.
        self.keys: list[Key] = []
        self.shared: list[np.ndarray] = []
        self.stopped, self.pairs_searched, self.pairs_bounded = "size", 0, False

    def steps(self, forced: list[int]) -> Iterator[Step]:
        size = self.size
        for column in forced:
            yield self._take(Step(column, self.panel.standing.p_value(column), forced=True))
        while size is None or len(self.panel.columns) < size:
            if not self.open.any() or (size is None and self.panel.is_settled):
                self.stopped = "settled" if self.panel.is_settled else "exhausted"
                return
            chosen = self._choose(
                must=size is not None, room=math.inf if size is None else size - len(self.panel.columns)
            )
            if not chosen:
                self.stopped = "noise"
                return
            for step in chosen:
                yield self._take(step)

    def _pair(self, index: int, columns: np.ndarray, *, chance: bool = False) -> Information:
        """Count these columns with the chosen one at `index`."""
        pair = self.coded.information(columns, self.keys[index], chance=chance)
        self.shared[index][columns] = pair.shared
        return pair

    def _fold(self, index: int, columns: np.ndarray) -> None:
        if len(columns) and self.rule:
            own = self.relevance[self.panel.columns[index]]
            term = self.rule.term(self._pair(index, columns), own, self.relevance[columns])
            self.folded[columns] = self.rule.fold(self.folded[columns], term)
            self.terms_folded[columns] = index + 1

    def _scores(self, columns: np.ndarray) -> np.ndarray:
        """The criterion's score for each open column. Where lazy, only the best is sure to be complete."""
        chosen = len(self.panel.columns)
        if self.criterion == "auto":
            return self._blended(columns)
        if self.rule is None:
            return self.coded.information(columns, self.panel.exact_standing.key).gain
        if chosen == 0:
            return self.relevance[columns]
        pending, batch = columns, 4
        while len(pending := pending[self.terms_folded[pending] < chosen]):
            if self.rule.capped_by_relevance:
                # A minimum can only fall, so a column already below the best complete score needs no more terms.
                complete = self.folded[columns[self.terms_folded[columns] == chosen]]
                bar = complete.max(initial=-np.inf) - 10.0**-_DIGITS
                pending = pending[self.folded[pending] >= bar]
                due, batch = pending[np.argsort(-self.folded[pending], kind="stable")[:batch]], 8 * batch
            else:
                due, bar = pending, -np.inf
            for index in range(self.terms_folded[due].min(initial=chosen), chosen):
                self._fold(index, due[(self.terms_folded[due] == index) & (self.folded[due] >= bar)])
        return self.rule.finish(self.folded[columns], self.relevance[columns], chosen)

    def _blended(self, columns: np.ndarray) -> np.ndarray:
        """The chain rule, less chance, while it is exact. After that, three views whose errors differ.

        They are the gain within the panel's states, the least gain beside any one chosen column, and,
        for the leaders, the gain of a plain rise or fall, which has the least noise.
        """
        panel = self.panel
        gains = panel.standing.gains(columns)
        if not panel.columns or (panel.standing.exact and self.exact.all()):
            return gains
        for index in range(self.terms_folded[columns].min(), len(self.keys)):
            pair = self._pair(index, columns, chance=True)
            self.folded[columns] = np.minimum(self.folded[columns] if index else np.inf, pair.gain - pair.chance)
        self.terms_folded[columns] = len(self.keys)
        scores, slopes = (
            gains + np.minimum(self.folded[columns], 2 * np.maximum(gains, gains.max() / 2)),
            np.minimum(gains, 0.0),
        )
        leaders = np.argsort(-scores.round(_DIGITS), kind="stable")[:_LEADERS]
        slopes[leaders] = gains[leaders]
        if len(ordered := leaders[self.ordered[columns[leaders]]]):
            codes = np.array([panel.sample.coded.column(column) for column in columns[ordered]], np.float64)
            slopes[ordered] = panel.model.slope_gains(codes)
        return scores + _SLOPE_WEIGHT * slopes

    def _choose(self, must: bool, room: float) -> list[Step]:
        columns = np.flatnonzero(self.open)
        scores = np.round(self._scores(columns), _DIGITS)
        if must and self.criterion != "auto":
            best = int(columns[scores.argmax()])
            return [Step(best, _best_of(self.panel.standing.p_value(best), len(columns)))]
        ranked = columns[np.argsort(-scores, kind="stable")]
        step = self._first_real(ranked, len(columns))
        if step is None and self.criterion != "auto":
            by_gain = columns[np.argsort(-self.panel.standing.gains(columns).round(_DIGITS), kind="stable")]
            step = self._first_real(by_gain, len(columns))
        if step:
            return [step]
        if room > 1 and not (must and self.pairs_searched) and not self.panel.is_settled:
            fresh = ranked
            for index in range(len(self.keys)):
                fresh = fresh[self._resemblance(index, fresh) < _ALIKE]
            pair, p_value, searched = best_pair(self.panel, fresh, self.corrected_relevance)
            if p_value < LEVEL:
                return [Step(pair[0], p_value, partner=pair[1]), Step(pair[1], p_value, partner=pair[0])]
            self.pairs_searched, self.pairs_bounded = searched, searched < len(fresh)
        if not must:
            return []
        # A copy at least measures the signal again, so with nothing real left it is no worse than noise.
        best = int(ranked[0])
        return [Step(best, 1.0 if self.copies[best] else _best_of(self.panel.standing.p_value(best), len(columns)))]

    def _first_real(self, ranked: np.ndarray, tries: int) -> Step | None:
        """The first of the leading columns that beats noise and is no copy."""
        failures = 0
        for place, column in enumerate(map(int, ranked)):
            if self.copies[column]:
                continue
            p_value = _best_of(self.panel.standing.p_value(column), tries)
            if p_value < LEVEL and not self._is_copy(column, ranked[place:]):
                return Step(column, p_value)
            failures += p_value >= LEVEL
            if failures == _CANDIDATES_TESTED:
                break
        return None

    def _resemblance(self, index: int, columns: np.ndarray) -> np.ndarray:
        """The share of the smaller entropy that each column has in common with a chosen one, beyond chance."""
        if len(unknown := columns[np.isnan(self.shared[index][columns])]):
            self._pair(index, unknown)
        chosen, widths, entropies = self.panel.columns[index], self.coded.widths, self.coded.entropies
        chance = (widths[columns] - 1) * (widths[chosen] - 1) / (2 * self.coded.rows)
        return (self.shared[index][columns] - chance) / np.maximum(
            np.minimum(entropies[columns], entropies[chosen]), 1e-12
        )

    def _on_fine_grid(self, known: list[int]) -> bool:
        return self.continuous and len(known) <= _MOST_GIVEN

    def _is_copy(self, column: int, next_best: np.ndarray) -> bool:
        """Coarse codes and states lose a little of each chosen column, which a mere copy of it would seem to add.

        So a column that resembles chosen ones is tested against them on the fine grid, with others like it.
        """
        panel = self.panel
        if not panel.columns or (panel.standing.exact and self.exact[panel.columns].all()):
            return False
        others = next_best[~self.copies[next_best]][:_COPIES_TESTED]
        if self._on_fine_grid(panel.columns):
            fine = self.fine_scores(panel, (others := others[: _COPIES_TESTED // 4]).tolist(), panel.columns)
            self.copies[others[(fine["p_value"] > LEVEL / 10) | (fine["value"] < 0.002 * panel.total)]] = True
            return bool(self.copies[column])
        resemblance = np.array([self._resemblance(index, others) for index in range(len(panel.columns))])
        closest = np.argsort(-resemblance[:, 0], kind="stable")[:3]
        if not len(closest := closest[resemblance[closest, 0] >= _ALIKE / 2]):
            return False
        alike = others[(resemblance[closest] >= _ALIKE / 2).all(axis=0)]
        p_values = self.fine_scores(panel, alike.tolist(), [panel.columns[index] for index in closest])["p_value"]
        self.copies[alike[p_values > LEVEL / max(len(alike), 10)]] = True
        return bool(self.copies[column])

    def _take(self, step: Step) -> Step:
        panel, column, before = self.panel, step.column, self.panel.standing
        self.open[column], known, total_before = False, list(panel.columns), panel.total
        panel.add(column, 0.0 if step.forced else step.p_value)
        self.copies &= not self._on_fine_grid(known)  # Beside the new column they may have more to tell.
        self.keys.append(panel.table.key_with(column, target=self.rule is None or self.rule.needs_target))
        self.shared.append(np.full(len(self.open), np.nan))
        # A few groups of a continuous target cannot hold all that is known of it, and one column needs no groups.
        if (step.forced or step.p_value < LEVEL) and (self._on_fine_grid(known) or not (known or self.exact[column])):
            fine = self.fine_scores(panel, [column], known)[0]
            panel.total = max(panel.total if known else 0.0, total_before + float(fine["value"]))
            panel.determined = panel.total >= min(0.995 * fine["y_entropy"], _DETERMINED)
        step.total, step.sparse = panel.total, panel.sparse
        if not panel.sparse and self.exact[panel.columns].all():
            step.error_floor = panel.error_floor()
        if step.p_value < LEVEL:
            step.substitutes = self._substitutes(step, before)
        return step

    def _substitutes(self, step: Step, before: Standing) -> list[int]:
        """Columns that resemble the new one, and would have added nearly as much in its place."""
        columns, index = np.flatnonzero(self.open), len(self.keys) - 1
        if self.rule and not self.rule.capped_by_relevance:
            self._fold(index, columns[self.terms_folded[columns] == index])  # The next step needs these counts anyway.
        elif step.partner is None:
            distance = np.abs(self.relevance[columns] - self.relevance[step.column])
            columns = columns[np.argsort(distance.round(_DIGITS), kind="stable")[:_SUBSTITUTES_COMPARED]]
        resemblance = self._resemblance(index, columns).round(_DIGITS)
        order = np.argsort(-resemblance, kind="stable")[:_SUBSTITUTES_TRIED]
        alike = columns[order[resemblance[order] >= (_ALIKE if step.partner is None else 0.5)]]
        if step.partner is not None or not len(alike):
            return alike.tolist()
        *gains, own = before.gains(np.append(alike, step.column))
        return alike[np.array(gains) >= _SUBSTITUTE_SHARE * own].tolist()
