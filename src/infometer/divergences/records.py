"""What a measure is made of: terms that are totalled over cells, and a formula in those totals."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any

from infometer.divergences.domains import NOT_NEGATIVE, Domain
from infometer.divergences.elementwise import where
from infometer.divergences.parameters import Parameter

Cell = Callable[[Any, Any, Any], Any]
"""A function of p, q and the measure's parameter."""
Part = Callable[[Any, Any], Any]
"""A function of one side's value and the measure's parameter."""


class Total(Enum):
    SUM = auto()
    MAX = auto()
    LOG_SUM_EXP = auto()

    @property
    def empty(self) -> float:
        """What a cell that is zero on both sides contributes."""
        return -math.inf if self is Total.LOG_SUM_EXP else 0.0


class Holds(Enum):
    """Where a term's formula can be used as it stands."""

    IF_POSITIVE = auto()
    IF_FINITE = auto()
    """Also where one side is zero, unless the limit there is infinite."""
    ALWAYS = auto()


@dataclass(frozen=True)
class Split:
    """A term as of_p(p) + of_q(q) + left(p)·right(q), whose totals over all pairs are a matrix product.

    Where the term has no such form, `joint` is a cheaper term that stands in for the product.
    Unless the term always holds, each part counts as 0 where its argument is 0.
    """

    of_p: Part | None = None
    of_q: Part | None = None
    left: Part | None = None
    right: Part | None = None
    joint: "Term | None" = None
    pays_from: int = 1
    """The number of cells from which this is quicker than the term itself."""

    @property
    def is_separate(self) -> bool:
        return self.left is None and self.joint is None


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    cell: Cell
    p_zero: Part | float
    """The limit at p = 0 < q: a function of q, or a constant such as infinity."""
    q_zero: Part | float
    holds: Holds = Holds.IF_POSITIVE
    total: Total = Total.SUM
    plain: Cell | None = None
    """The same function as a textbook writes it, where `cell` is arranged against rounding."""
    split: Split | None = None
    parameter: float = 0.0
    compilable: bool = True

    @property
    def infinite_at_zero(self) -> bool:
        return math.inf in (self.p_zero, self.q_zero)

    def at(self, p: Any, q: Any, parameter: Any, masked: bool = True) -> Any:
        """Each cell's contribution, zeros included. `masked` hides zeros from the formula, as gradients need."""
        if self.holds is Holds.ALWAYS:
            return self.cell(p, q, parameter)
        no_p, no_q = p == 0, q == 0
        sides = [
            (absent, limit, other)
            for absent, limit, other in ((no_p, self.p_zero, q), (no_q, self.q_zero, p))
            if self.holds is Holds.IF_POSITIVE or limit == math.inf
        ]
        neither = hidden = no_p & no_q
        if masked:
            for absent, _, _ in sides:
                hidden = hidden | absent
            p, q = where(hidden, 1.0, p), where(hidden, 1.0, q)
        value = self.cell(p, q, parameter)
        for absent, limit, other in sides:
            if callable(limit):
                limit = limit(where(other == 0, 1.0, other) if masked else other, parameter)
            value = where(absent, limit, value)
        return where(neither, self.total.empty, value)


def itself(value: Any, _: Any = None) -> Any:
    return value


@dataclass(frozen=True)
class Form:
    """`finish` turns the totals of `terms` into the measure, in nats."""

    terms: tuple[Term, ...]
    finish: Callable[..., Any] = itself
    per_cell: bool = False
    """Whether the outcome is then divided by the number of cells."""
    doubtful: Callable[..., Any] | None = None
    """From the same totals, where floating point fails them. Those pairs are computed again, directly."""
    fallback: "Form | None" = None
    """The form to use then, if it is another."""
    surplus: float = 0.0
    """The textbook formula is greater by this many times Σ(p − q), which is 0 for probabilities."""


@dataclass(frozen=True)
class Whole:
    """A measure with no per-cell term."""

    between: Callable[[Any, Any], Any]
    split: Callable[[Any, Any], tuple[Any, Any, Any, Any]]
    """For two NumPy stacks: of_p, of_q, left and right, such that the measure is of_p + of_q + left·rightᵀ."""
    axes: int = 1
    check: Callable[[Any, str], None] | None = None


class Kind(StrEnum):
    METRIC = "metric"
    SQUARED_METRIC = "squared metric"
    DIVERGENCE = "divergence"
    DISSIMILARITY = "dissimilarity"
    """Least at p = q, but not zero there, or not only there."""
    SIMILARITY = "similarity"


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    family: str
    formula: str
    kind: Kind
    form: Form | Whole | None = field(repr=False)
    """None until a parameter is chosen with `bound`."""
    symmetric: bool = True
    domain: Domain = NOT_NEGATIVE
    needs_probabilities: bool = False
    at_equal: float | None = 0.0
    """The value at p = q, or None if that depends on p."""
    at_most: float = math.inf
    logarithmic: bool = False
    """Whether its unit is that of a logarithm, so that a base applies."""
    customary_scale: bool = False
    """Whether it stays in nats whatever base is asked for."""
    f_divergence: bool = False
    bregman: bool = False
    exponential_family: str | None = None
    scale_limit: float = math.inf
    """Rows longer than this, or shorter than its inverse, would overflow or vanish when squared."""
    note: str = ""
    parameter: Parameter | str | None = None
    """A number's description, or the name of a setting that `choose` checks itself."""
    choose: Callable[[Any], dict[str, Any]] | None = field(default=None, repr=False)
    """The fields that depend on the parameter."""

    @property
    def parameter_name(self) -> str | None:
        return self.parameter.name if isinstance(self.parameter, Parameter) else self.parameter

    @property
    def infinite_at_zero(self) -> bool:
        """Whether one cell that is zero on one side only can make it infinite; for a family, at some parameter."""
        if self.form is None:
            return self.domain.low == 0
        return isinstance(self.form, Form) and any(term.infinite_at_zero for term in self.form.terms)

    def bound(self, parameters: Mapping[str, Any]) -> "Measure":
        """The member of the family that these parameters pick."""
        if self.choose is None or self.parameter_name is None:
            return self
        value = parameters.get(self.parameter_name)
        if isinstance(self.parameter, Parameter):
            value = self.parameter.checked(value, self.name)
        return replace(self, choose=None, **self.choose(value))
