"""Arithmetic that writes SQL.

T-SQL and MySQL cannot hold infinity, and the engines disagree on ln 0 and on x/0. So a `Number` is the
text of its finite value, with the conditions under which it is +∞ or −∞ instead.
"""

import math
import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from infometer.divergences.elementwise import Symbol, maximum, minimum, polynomial
from infometer.sources.statements.spelling import Spelling

# How tightly the outermost operator of a text binds.
_OR, _AND, _SUM, _PRODUCT, _ATOM = range(5)
_SERIES_BELOW = 1e-3
_SERIES = {"log1p": [1, -1 / 2, 1 / 3, -1 / 4, 1 / 5], "expm1": [1, 1 / 2, 1 / 6, 1 / 24, 1 / 120]}
_LEAST_EXPONENT = -700


def literal(value: float) -> str:
    """Every digit of a double. Without an exponent, most engines would read a decimal."""
    text = repr(float(value) + 0.0)
    return text if "e" in text else text.removesuffix(".0") + "e0"


@dataclass(frozen=True)
class Condition(Symbol):
    text: str
    opposite: str
    binds: int = _ATOM

    def call(self, name: str, *arguments: Any) -> Any:
        return _where(*arguments) if name == "where" else NotImplemented

    def __and__(self, other: "Truth") -> "Truth":
        if not isinstance(other, Condition):
            return self if other else False
        if other.text in (self.text, self.opposite):
            return self if other.text == self.text else False
        text = " AND ".join(f"({side.text})" if side.binds == _OR else side.text for side in (self, other))
        return Condition(text, f"NOT ({text})", _AND)

    def __or__(self, other: "Truth") -> "Truth":
        if not isinstance(other, Condition):
            return True if other else self
        if other.text in (self.text, self.opposite):
            return self if other.text == self.text else True
        text = " OR ".join(f"({side.text})" if side.binds == _AND else side.text for side in (self, other))
        return Condition(text, f"NOT ({text})", _OR)

    __rand__, __ror__ = __and__, __or__


Truth = Condition | bool


def negated(truth: Truth) -> Truth:
    if not isinstance(truth, Condition):
        return not truth
    return Condition(truth.opposite, truth.text if truth.binds == _ATOM else f"({truth.text})")


def flag(truth: Truth) -> str:
    """1 or 0. T-SQL has no Boolean values."""
    return f"CASE WHEN {truth.text} THEN 1 ELSE 0 END" if isinstance(truth, Condition) else str(int(truth))


@dataclass(frozen=True, eq=False)
class Number(Symbol):
    """A double, which may be NULL where it is infinite."""

    text: str
    spelling: Spelling | None = None
    binds: int = _ATOM
    above: Truth = False
    below: Truth = False
    positive: bool = False
    constant: float | None = None
    origin: tuple[Any, ...] = ("",)
    """The last operation and its operands."""

    @property
    def infinite(self) -> Truth:
        return self.above | self.below

    def operand(self, binds: int) -> str:
        """Beside a double, a whole number needs no exponent."""
        if self.constant is not None and self.constant.is_integer() and abs(self.constant) < 1e9:
            text = str(int(self.constant))
            return f"({text})" if self.binds < binds else text
        return f"({self.text})" if self.binds < binds else self.text

    def call(self, name: str, *arguments: Any) -> Any:
        if name == "where":
            return _where(*arguments)
        return _FUNCTIONS[name](*map(number, arguments)) if name in _FUNCTIONS else NotImplemented

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Serves NumPy's scalars as operands, and users' functions that are written with NumPy."""
        if method != "__call__" or options or function.__name__ not in _UFUNCS:
            return NotImplemented
        return _UFUNCS[function.__name__](*map(number, inputs))

    def __add__(self, other: Any) -> "Number":
        return _added(self, number(other), "+")

    def __radd__(self, other: Any) -> "Number":
        return number(other) + self

    def __sub__(self, other: Any) -> "Number":
        return _added(self, number(other), "-")

    def __rsub__(self, other: Any) -> "Number":
        return number(other) - self

    def __mul__(self, other: Any) -> "Number":
        return _multiplied(self, number(other))

    def __rmul__(self, other: Any) -> "Number":
        return number(other) * self

    def __truediv__(self, other: Any) -> "Number":
        return _divided(self, number(other))

    def __rtruediv__(self, other: Any) -> "Number":
        return number(other) / self

    def __pow__(self, exponent: Any) -> "Number":
        return self * self if exponent == 2 else _power(self, number(exponent))

    def __neg__(self) -> "Number":
        if self.constant is not None:
            return number(-self.constant)
        return Number(f"-{self.operand(_ATOM)}", self.spelling, _SUM, self.below, self.above)

    def __abs__(self) -> "Number":
        return Number(f"ABS({self.text})", self.spelling, above=self.infinite)

    def __lt__(self, other: Any) -> Truth:
        other = number(other)
        finite = negated(self.infinite) & negated(other.infinite) & _compared(self, "<", ">=", other)
        return (self.below & negated(other.below)) | (other.above & negated(self.above)) | finite

    def __gt__(self, other: Any) -> Truth:
        other = number(other)
        return _compared(self, ">", "<=", other) if (self.infinite | other.infinite) is False else other < self

    def __ge__(self, other: Any) -> Truth:
        return negated(self < other)

    def __le__(self, other: Any) -> Truth:
        return negated(self > other)

    def __eq__(self, other: object) -> Truth:  # type: ignore[override]
        other = number(other)
        finite = negated(self.infinite) & negated(other.infinite) & _compared(self, "=", "<>", other)
        return (self.above & other.above) | (self.below & other.below) | finite


def number(value: Any) -> Number:
    if isinstance(value, Number):
        return value
    value = float(value)
    if math.isinf(value):
        return Number("NULL", above=value > 0, below=value < 0, constant=value)
    return Number(literal(value), binds=_SUM if value < 0 else _ATOM, positive=value > 0, constant=value)


def _compared(a: Number, sign: str, opposite: str, b: Number) -> Condition:
    left, right = a.operand(_SUM), b.operand(_SUM)
    return Condition(f"{left} {sign} {right}", f"{left} {opposite} {right}")


def _added(a: Number, b: Number, sign: str) -> Number:
    if a.constant is not None and b.constant is not None:
        return number(a.constant + (b.constant if sign == "+" else -b.constant))
    if b.constant == 0:
        return a
    if a.constant == 0:
        return b if sign == "+" else -b
    if b.constant is not None and b.constant < 0:
        return _added(a, -b, "-" if sign == "+" else "+")
    rises, falls = (b.above, b.below) if sign == "+" else (b.below, b.above)
    text, positive = f"{a.operand(_SUM)} {sign} {b.operand(_PRODUCT)}", a.positive and b.positive and sign == "+"
    return Number(text, a.spelling or b.spelling, _SUM, a.above | rises, a.below | falls, positive)


def _scaled(text: str, a: Number, b: Number, sign: str) -> Number:
    """A finite symbol that multiplies an infinite one is taken to be positive, as it is in the catalogue."""
    above, below = a.above | b.above, a.below | b.below
    if any(side.constant is not None and side.constant < 0 for side in (a, b)):
        above, below = below, above
    return Number(text, a.spelling or b.spelling, _PRODUCT, above, below, a.positive and b.positive, None, (sign, a, b))


def _multiplied(a: Number, b: Number) -> Number:
    if a.constant is not None and b.constant is not None:
        return number(a.constant * b.constant)
    if 0 in (a.constant, b.constant):
        return number(0)
    if 1 in (a.constant, b.constant):
        return b if a.constant == 1 else a
    if a.origin[0] == b.origin[0] == "power":
        # One power may overflow while the other vanishes.
        return _exp(a.origin[2] * _log(a.origin[1]) + b.origin[2] * _log(b.origin[1]))
    return _scaled(f"{a.operand(_PRODUCT)} * {b.operand(_ATOM)}", a, b, "*")


def _divided(a: Number, b: Number) -> Number:
    if a.constant is not None and b.constant is not None:
        return number(a.constant / b.constant)
    if b.constant == 1:
        return a
    bottom = f"NULLIF({b.text}, 0)" if b.constant is None else b.operand(_ATOM)
    return _scaled(f"{a.operand(_PRODUCT)} / {bottom}", a, b, "/")


def as_rest(value: Number) -> str:
    """The end of a CASE. T-SQL nests them ten deep at most, so a chain of choices stays one."""
    return value.text.removeprefix("CASE ") if value.origin[0] == "case" else f"ELSE {value.text} END"


def _where(condition: Any, chosen: Any, otherwise: Any) -> Number:
    a, b = number(chosen), number(otherwise)
    if not isinstance(condition, Condition) or a.text == b.text != "NULL":
        return a if condition else b
    above = (condition & a.above) | (negated(condition) & b.above)
    below = (condition & a.below) | (negated(condition) & b.below)
    text = f"CASE WHEN {condition.text} THEN {a.text} {as_rest(b)}"
    return Number(text, a.spelling or b.spelling, _ATOM, above, below, a.positive and b.positive, None, ("case",))


def _sqrt(x: Number) -> Number:
    if x.origin[0] == "*" and all(side.positive and side.constant is None for side in x.origin[1:]):
        return _sqrt(x.origin[1]) * _sqrt(x.origin[2])
    return Number(f"SQRT({x.text})", x.spelling, above=x.above, positive=x.positive)


def _log(x: Number) -> Number:
    if x.constant is not None:
        return number(math.log(x.constant) if x.constant else -math.inf)
    if x.origin[0] == "/" and x.positive:
        return _log_ratio(*x.origin[1:])
    assert x.spelling is not None
    text = f"{x.spelling.ln}(NULLIF({x.text}, 0))"
    return Number(text, x.spelling, above=x.above, below=False if x.positive else x == 0)


def _log_ratio(top: Number, bottom: Number) -> Number:
    """The ratio itself may overflow."""
    return reduce(operator.sub, (_log(replace(side, positive=True)) for side in (top, bottom)))


def _exp(x: Number) -> Number:
    assert x.spelling is not None
    vanishes = x < _LEAST_EXPONENT if x.spelling.underflow_fails else x.below
    return _where(vanishes, 0.0, Number(f"EXP({x.text})", x.spelling, above=x.above))


def _power(x: Number, exponent: Number) -> Number:
    if exponent.constant == 1:
        return x
    text = f"POWER(NULLIF({x.text}, 0), {exponent.operand(_SUM)})"
    return Number(text, x.spelling or exponent.spelling, positive=x.positive, origin=("power", x, exponent))


def _near_zero(name: str, x: Number, far: Number) -> Number:
    """Few engines have these functions, so their series stand in where every digit matters."""
    assert x.spelling is not None
    if not x.spelling.careful:
        return far
    finite = replace(x, above=False, below=False)
    return _where(abs(x) < _SERIES_BELOW, finite * polynomial(finite, _SERIES[name]), far)


def _extreme(a: Number, b: Number, greatest: bool) -> Any:
    spelling = a.spelling or b.spelling
    if spelling is None:
        return number((max if greatest else min)(a.constant, b.constant))  # type: ignore[type-var]
    # NULL is passed over by some engines' GREATEST and returned by others', so it must not decide.
    wins, loses = (a.above | b.above, a.below | b.below) if greatest else (a.below | b.below, a.above | b.above)
    if loses is not False:
        return NotImplemented
    if spelling.extremes is None:
        text = f"CASE WHEN {a.text} {'<>'[greatest]} {b.text} THEN {a.text} ELSE {b.text} END"
    else:
        text = f"{spelling.extremes[greatest]}({a.text}, {b.text})"
    return Number(text, spelling, above=wins & greatest, below=wins & (not greatest))


_FUNCTIONS: dict[str, Any] = {
    "sqrt": _sqrt,
    "log": _log,
    "log_ratio": _log_ratio,
    "exp": _exp,
    "power": _power,
    "log1p": lambda x: _near_zero("log1p", x, _log(replace(1 + x, positive=True))),
    "expm1": lambda x: _near_zero("expm1", x, _exp(x) - 1),
    "maximum": lambda a, b: _extreme(a, b, True),
    "minimum": lambda a, b: _extreme(a, b, False),
    "ratio": lambda top, bottom, otherwise: _where(bottom == 0, otherwise, top / bottom),
}
_UFUNCS: dict[str, Any] = {name: _FUNCTIONS[name] for name in ("sqrt", "log", "exp", "log1p", "expm1")} | {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "absolute": abs,
    "square": lambda x: x * x,
    "power": lambda x, exponent: x * x if exponent.constant == 2 else _power(x, exponent),
    "log2": lambda x: _log(x) / math.log(2),
    "maximum": maximum,
    "minimum": minimum,
}
