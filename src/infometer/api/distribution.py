"""A known discrete distribution, and its exact information measures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from infometer.errors import InputError
from infometer.measures import chance, dependence, entropy, listing, prediction, processing, tabulation
from infometer.measures.checks import checked_order
from infometer.measures.joint import Axes, Joint, union
from infometer.measures.units import in_base, unit_name
from infometer.measures.variables import (
    Group,
    Variable,
    Variables,
    measured_axes,
    measured_groups,
    measured_or_rest,
    measured_pair,
    named_axes,
)

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes as PlotAxes
    from matplotlib.figure import Figure

Given = Group | Mapping[Any, Any] | None
Groups = Sequence[Group] | None
Which = Group | None
Base = float | None


class Distribution:
    """The joint distribution of discrete variables, from probabilities or counts, scaled to sum to 1.

    `table` is an array with an axis for each variable, a sparse matrix, a pandas cross-table or Series,
    or {outcome: weight}. `names` default to x0, x1, ...; `labels` is {variable: its outcomes}.

    In every method a variable is a name or an axis, and a list is a group. Variables left out default
    to those not given. `given=variables` averages over their outcomes, and `given={variable: outcome}`
    fixes them. Numbers are in nats unless `base` says otherwise.
    """

    __slots__ = ("_joint", "_variables")

    def __init__(self, table: Any, names: Sequence[str] | None = None, labels: Any = None) -> None:
        self._joint, self._variables = tabulation.from_table(table, names, labels)

    @classmethod
    def from_samples(
        cls, data: Any, columns: Which = None, *, names: Sequence[str] | None = None, weights: Any = None
    ) -> Self:
        """The frequencies of the rows of a frame, a dict of columns or an array, with no bias correction.

        Each distinct value is an outcome, and so is missing, labelled `None`. `columns` chooses columns,
        `names` names them all, and `weights` is a column's name or one weight for each row.
        """
        return cls._of(*tabulation.from_samples(data, columns, names, weights))

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each variable."""
        return self._variables.names

    @property
    def labels(self) -> dict[str, list[Any]]:
        """The outcomes of each variable, in the order of its axis."""
        return {name: list(labels) for name, labels in zip(*self._variables, strict=True)}

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of outcomes of each variable."""
        return self._joint.shape

    @property
    def probabilities(self) -> np.ndarray:
        """The full table, as a new array."""
        return self._joint.dense(tuple(range(len(self.shape))))

    def to_frame(self) -> pl.DataFrame:
        """The outcomes that occur, one to a row, with their `probability` in the last column."""
        return listing.as_frame(self._joint, self._variables)

    def marginal(self, x: Group) -> Self:
        """p(x): the distribution of these variables, in this order."""
        axes = measured_axes(x, self.names)
        return self._of(self._joint.marginal(axes), self._variables.only(axes))

    def conditional(self, x: Which = None, *, given: Mapping[Variable, Any]) -> Self:
        """p(x | z) at the outcomes `given` as {variable: outcome}."""
        if not isinstance(given, Mapping):
            raise InputError("given must be {variable: outcome}. For all outcomes, use conditional_table.")
        joint, axes, _ = self._one(x, given)
        return self._of(joint.marginal(axes), self._variables.only(axes))

    def conditional_table(self, x: Which = None, *, given: Given) -> np.ndarray:
        """p(x | z) as an array with the given variables' axes first; NaN where p(z) = 0."""
        joint, axes, known = self._one(x, given)
        table = joint.dense(union(known, axes))
        with np.errstate(invalid="ignore"):
            return table / table.sum(tuple(range(len(known), table.ndim)), keepdims=True)

    def entropy(self, x: Which = None, *, given: Given = None, base: Base = None) -> float:
        """Shannon's H(X | Z) = −Σ p(x,z) log p(x|z). The entropy of a group is its joint entropy."""
        return in_base(entropy.entropy(*self._one(x, given)), base)

    def renyi_entropy(self, x: Which = None, *, order: float, given: Given = None, base: Base = None) -> float:
        """log(Σ p^α) / (1−α) for an order α from 0 to ∞; with `given`, Arimoto's conditional form."""
        return in_base(entropy.renyi_entropy(*self._one(x, given), checked_order(order)), base)

    def hartley_entropy(self, x: Which = None, *, given: Given = None, base: Base = None) -> float:
        """The logarithm of the number of possible outcomes: Rényi entropy of order 0."""
        return self.renyi_entropy(x, order=0, given=given, base=base)

    def collision_entropy(self, x: Which = None, *, given: Given = None, base: Base = None) -> float:
        """−log Σ p²: Rényi entropy of order 2."""
        return self.renyi_entropy(x, order=2, given=given, base=base)

    def min_entropy(self, x: Which = None, *, given: Given = None, base: Base = None) -> float:
        """−log max p: Rényi entropy of order ∞."""
        return self.renyi_entropy(x, order=np.inf, given=given, base=base)

    def tsallis_entropy(self, x: Which = None, *, order: float, given: Given = None) -> float:
        """(1 − Σ p^α) / (α−1), which has no base and is in nats at α = 1; with `given`, S(X,Z) − S(Z)."""
        return entropy.tsallis_entropy(*self._one(x, given), checked_order(order))

    def mutual_information(self, x: Which = None, y: Which = None, given: Given = None, *, base: Base = None) -> float:
        """I(X;Y | Z) = Σ p(x,y,z) log[p(x,y|z) / (p(x|z) p(y|z))], from 0 to the smaller entropy."""
        return in_base(dependence.mutual_information(*self._pair(x, y, given)), base)

    def pointwise_mutual_information(
        self, x: Which = None, y: Which = None, given: Given = None, *, base: Base = None
    ) -> np.ndarray:
        """log[p(x,y|z) / (p(x|z) p(y|z))] with the axes of x, y, z; −∞ at empty cells, NaN at 0/0."""
        return in_base(dependence.pointwise_mutual_information(*self._pair(x, y, given)), base)

    def normalized_mutual_information(
        self, x: Which = None, y: Which = None, given: Given = None, *, normalizer: str = "min"
    ) -> float:
        """I / U in [0, 1], and 0 where U = 0.

        U is the "min", "geometric" mean, "arithmetic" mean or "max" of H(X) and H(Y), or "joint": H(X,Y).
        """
        return dependence.normalized_mutual_information(*self._pair(x, y, given), normalizer)

    def adjusted_mutual_information(
        self, x: Which = None, y: Which = None, given: Given = None, *, normalizer: str = "min"
    ) -> float:
        """(I − E) / (U − E), with E the mean of I under shuffling: at most 1, and 0 on average by chance.

        Needs whole counts. It is 0 if either variable is constant or never repeats, where it may be 0/0.
        """
        return chance.adjusted_mutual_information(*self._pair(x, y, given), normalizer)

    def lautum_information(self, x: Which = None, y: Which = None, given: Given = None, *, base: Base = None) -> float:
        """KL(p_X p_Y ‖ p_XY); ∞ if two outcomes that each occur never occur together."""
        return in_base(dependence.lautum_information(*self._pair(x, y, given)), base)

    def variation_of_information(
        self, x: Which = None, y: Which = None, given: Given = None, *, base: Base = None
    ) -> float:
        """H(X|Y) + H(Y|X), a metric on partitions."""
        return in_base(dependence.variation_of_information(*self._pair(x, y, given)), base)

    def total_correlation(self, variables: Groups = None, *, given: Given = None, base: Base = None) -> float:
        """Σ H(X_k) − H(X_1..X_N). Each entry of `variables` is one X_k, and may be a group."""
        return in_base(dependence.total_correlation(*self._several(variables, given)), base)

    def dual_total_correlation(self, variables: Groups = None, *, given: Given = None, base: Base = None) -> float:
        """H(X_1..X_N) − Σ H(X_k | the others)."""
        return in_base(dependence.dual_total_correlation(*self._several(variables, given)), base)

    def interaction_information(self, variables: Groups = None, *, given: Given = None, base: Base = None) -> float:
        """I(X;Y | W) − I(X;Y) and its extension to N variables: +1 bit for XOR, −1 for copies of a bit."""
        return in_base(dependence.interaction_information(*self._several(variables, given)), base)

    def co_information(self, variables: Groups = None, *, given: Given = None, base: Base = None) -> float:
        """(−1)^N times the interaction information: the centre of the information diagram."""
        return in_base(dependence.co_information(*self._several(variables, given)), base)

    def chain_rule(
        self, target: Group, variables: Groups = None, *, given: Given = None, base: Base = 2
    ) -> pl.DataFrame:
        """What each variable adds about the target, in order: I(target; X_k | X_1..X_{k−1}).

        The columns are `variable`, `alone_bits`, `gain_bits`, `total_bits` and `remaining_bits`, the
        entropy of the target that is left. Another `base` changes the unit and the suffix.
        """
        import polars as pl

        titles, amounts = self._chain(target, variables, given, base)
        suffix = unit_name(base).replace(" ", "_").replace("-", "_")
        return pl.DataFrame({"variable": titles} | {f"{name}_{suffix}": amounts[name] for name in amounts})

    def bayes_error(self, target: Group, *, given: Given = None) -> float:
        """1 − Σ_x max_y p(x,y): the error rate of the best prediction of the target from `given`."""
        return prediction.bayes_error(*self._one(target, given))

    def fano_bound(self, target: Group, *, given: Given = None, tight: bool = True) -> float:
        """A floor on any predictor's error rate e, with K classes and H = H(target | given) in bits.

        Tight: the root of h(e) + e log₂(K−1) = H. Weak: (H − 1) / log₂ K, or 0.
        """
        bounds = self.error_bounds(target, given=given)
        return bounds.fano_tight if tight else bounds.fano_weak

    def hellman_raviv_bound(self, target: Group, *, given: Given = None) -> float:
        """A ceiling on the Bayes error: half of H(target | given) in bits."""
        return prediction.hellman_raviv_error(self.entropy(target, given=given))

    def error_bounds(self, target: Group, *, given: Given = None) -> prediction.ErrorBounds:
        """The Bayes error between Fano's floors and the Hellman-Raviv ceiling."""
        return prediction.error_bounds(*self._one(target, given))

    def data_processing(
        self, x: Group, y: Group, z: Group, *, given: Given = None, base: Base = None
    ) -> processing.DataProcessing:
        """How much of what Y says about X is lost in Z, and whether X → Y → Z is Markov and Z sufficient."""
        joint, (source, raw, processed), known = self._several([x, y, z], given)
        title = self._variables.title
        names = (title(source), title(raw), title(processed))
        return processing.data_processing(joint, source, raw, processed, known, base, names)

    def plot(
        self,
        variables: Groups = None,
        *,
        target: Which = None,
        given: Given = None,
        base: Base = 2,
        ax: PlotAxes | None = None,
    ) -> Figure:
        """The information diagram of two or three variables or groups; with a `target`, the chain rule."""
        from infometer.render.information_plots import plot_chain_rule, plot_information_diagram

        joint, groups, known = self._several(variables, given)
        condition = self._variables.condition(given)
        if target is not None:
            titles, amounts = self._chain(target, variables, given, base)
            return plot_chain_rule(
                titles,
                amounts["gain"],
                alone=amounts["alone"],
                target=self._variables.title(measured_axes(target, self.names)),
                target_entropy=self.entropy(target, given=given, base=base),
                given=condition,
                unit=unit_name(base),
                ax=ax,
            )
        if len(groups) not in (2, 3):
            raise InputError(
                f"The information diagram shows two or three variables, not {len(groups)}. "
                "Name the ones to show, or give a target to draw the chain rule."
            )
        regions = dependence.diagram_regions(joint, groups, known)
        return plot_information_diagram(
            [self._variables.title(group) for group in groups],
            {inside: in_base(nats, base) for inside, nats in regions.items()},
            given=condition,
            unit=unit_name(base),
            ax=ax,
        )

    def __repr__(self) -> str:
        return listing.as_text(self._joint, self._variables)

    @classmethod
    def _of(cls, joint: Joint, variables: Variables) -> Self:
        distribution = object.__new__(cls)
        distribution._joint, distribution._variables = joint, variables
        return distribution

    def _conditioned(self, given: Given) -> tuple[Joint, Axes, Axes]:
        """The distribution at any fixed outcomes, the axes to average over, and all given axes."""
        if given is None:
            return self._joint, (), ()
        if not isinstance(given, Mapping):
            axes = named_axes(given, self.names)
            return self._joint, axes, axes
        outcomes = self._variables.outcomes(given)
        joint = self._joint.where(outcomes)
        if joint is None:
            raise InputError(f"{self._variables.condition(given)} has probability 0, so it cannot be given.")
        return joint, (), tuple(outcomes)

    def _one(self, x: Which, given: Given) -> tuple[Joint, Axes, Axes]:
        joint, known, taken = self._conditioned(given)
        return joint, measured_or_rest(x, taken, self.names), known

    def _pair(self, x: Which, y: Which, given: Given) -> tuple[Joint, Axes, Axes, Axes]:
        joint, known, taken = self._conditioned(given)
        return joint, *measured_pair(x, y, taken, self.names), known

    def _several(self, variables: Groups, given: Given) -> tuple[Joint, list[Axes], Axes]:
        joint, known, taken = self._conditioned(given)
        return joint, measured_groups(variables, taken, self.names), known

    def _chain(
        self, target: Group, variables: Groups, given: Given, base: Base
    ) -> tuple[list[str], dict[str, np.ndarray]]:
        joint, known, taken = self._conditioned(given)
        axes = measured_axes(target, self.names)
        steps = measured_groups(variables, taken + axes, self.names)
        amounts = dependence.chain_rule(joint, axes, steps, known)
        titles = [self._variables.title(step) for step in steps]
        return titles, {name: in_base(nats, base) for name, nats in amounts.items()}
