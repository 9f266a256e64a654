"""Terms as SIMD machine code: running a term on `Vector`s writes its LLVM instructions.

The logarithm and exponential are inlined polynomials, good to about one unit in the last place,
since calls to the C library would work on one lane at a time.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from infometer.divergences.elementwise import Symbol, maximum, minimum, where
from infometer.divergences.records import Total

DOUBLE, LONG, INT = ir.DoubleType(), ir.IntType(64), ir.IntType(32)

# ln 2 in two parts, the first short enough for its product with an exponent to be exact.
_LN2_HIGH = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)
_LN2_LOW = math.log(2) - _LN2_HIGH + 2.3190468138462996e-17
_ATANH_SERIES = [2 / k for k in range(3, 21, 2)]
_EXP_SERIES = [1 / math.factorial(k) for k in range(2, 14)]
_ROOT_HALF_BITS, _MANTISSA_BITS, _BIAS = 0x3FE6A09E667F3BCD, 52, 1023


def _arithmetic(instruction: str, reflected: bool = False) -> Callable[["Vector", Any], "Vector"]:
    def method(self: "Vector", other: Any) -> "Vector":
        operands = (self.value, self.lifted(other).value)
        return self.holding(getattr(self.builder, instruction)(*(operands[::-1] if reflected else operands)))

    return method


def _comparison(operator: str) -> Any:
    return lambda self, other: self.holding(self.builder.fcmp_ordered(operator, self.value, self.lifted(other).value))


class Vector(Symbol):
    """Several doubles, or the outcomes of comparing them."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value, self.lanes = builder, value, value.type.count

    __add__, __sub__, __mul__, __truediv__ = map(_arithmetic, ("fadd", "fsub", "fmul", "fdiv"))
    __radd__, __rsub__, __rmul__, __rtruediv__ = (_arithmetic(name, True) for name in ("fadd", "fsub", "fmul", "fdiv"))
    __and__, __or__ = _arithmetic("and_"), _arithmetic("or_")
    __lt__, __le__, __gt__, __ge__, __eq__ = map(_comparison, ("<", "<=", ">", ">=", "=="))

    def __neg__(self) -> "Vector":
        return self.holding(self.builder.fneg(self.value))

    def __abs__(self) -> "Vector":
        return self._intrinsic("fabs", self)

    def holding(self, value: ir.Value) -> "Vector":
        return Vector(self.builder, value)

    def lifted(self, number: Any) -> "Vector":
        if isinstance(number, Vector):
            return number
        return self.holding(ir.Constant(ir.VectorType(DOUBLE, self.lanes), [float(number)] * self.lanes))

    def call(self, name: str, *arguments: Any) -> Any:
        vectors = [self.lifted(argument) for argument in arguments]
        if name == "where":
            return self.holding(self.builder.select(*(vector.value for vector in vectors)))
        if name == "sqrt":
            return self._intrinsic("sqrt", *vectors)
        method = getattr(Vector, f"_{name}", None)
        return method(*vectors) if method else NotImplemented

    def _intrinsic(self, name: str, *arguments: Any) -> "Vector":
        kind = ir.VectorType(DOUBLE, self.lanes)
        signature = ir.FunctionType(kind, [kind] * len(arguments))
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{self.lanes}f64")
        return self.holding(self.builder.call(function, [self.lifted(argument).value for argument in arguments]))

    def _times_plus(self, factor: Any, addend: Any) -> "Vector":
        return self._intrinsic("fmuladd", self, factor, addend)

    def _polynomial(self, coefficients: Sequence[float]) -> "Vector":
        value = self.lifted(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = value._times_plus(self, coefficient)
        return value

    def _integers(self, number: int) -> ir.Constant:
        return ir.Constant(ir.VectorType(LONG, self.lanes), [number] * self.lanes)

    def _decomposed(self) -> tuple["Vector", "Vector"]:
        """m from √½ to √2 and e, such that this is m·2ᵉ."""
        build, tiny, shift = self.builder, self < 2.0**-1022, self._integers(_MANTISSA_BITS)
        bits = build.bitcast(where(tiny, self * 2.0**54, self).value, shift.type)
        exponent = build.ashr(build.sub(bits, self._integers(_ROOT_HALF_BITS)), shift)
        mantissa = self.holding(build.bitcast(build.sub(bits, build.shl(exponent, shift)), self.value.type))
        # Adding a small integer to the bits of 1.5·2⁵² converts it, on processors that have no such instruction too.
        offset = self.holding(build.bitcast(build.add(exponent, self._integers(0x4338 << 48)), self.value.type))
        return mantissa, offset - where(tiny, 1.5 * 2.0**52 + 54, 1.5 * 2.0**52)

    def _log_of_parts(self, bottom: Any, exponent: "Vector") -> "Vector":
        s = (self - bottom) / (self + bottom)
        near_one = s * (s * s)._polynomial([2.0, *_ATANH_SERIES])
        return exponent._times_plus(_LN2_HIGH, exponent._times_plus(_LN2_LOW, near_one))

    def _log(self) -> "Vector":
        mantissa, exponent = self._decomposed()
        return where(self == 0, -math.inf, where(self < math.inf, mantissa._log_of_parts(1.0, exponent), self))

    def _log_ratio(self, other: "Vector") -> "Vector":
        (top, above), (bottom, below) = self._decomposed(), other._decomposed()
        high, low = top > bottom * math.sqrt(2), bottom > top * math.sqrt(2)
        exponent = above - below + where(high, 1.0, where(low, -1.0, 0.0))
        return where(low, top + top, top)._log_of_parts(where(high, bottom + bottom, bottom), exponent)

    def _log1p(self) -> "Vector":
        rounded = 1 + self
        return rounded._log() + where(abs(self) < 1, (self - (rounded - 1)) / rounded, 0.0)

    def _power_of_two(self) -> "Vector":
        biased = self.builder.bitcast((self + (2.0**52 + _BIAS)).value, self._integers(0).type)
        shifted = self.builder.shl(biased, self._integers(_MANTISSA_BITS))
        return self.holding(self.builder.bitcast(shifted, self.value.type))

    def _exp_and_expm1(self) -> tuple["Vector", "Vector"]:
        x = where(self > 710, 710.0, maximum(self, -746.0))
        twos = self._intrinsic("rint", x * (1 / math.log(2)))
        rest = twos._times_plus(-_LN2_LOW, twos._times_plus(-_LN2_HIGH, x))
        small = (rest * rest)._times_plus(rest._polynomial(_EXP_SERIES), rest)
        half = self._intrinsic("floor", twos * 0.5)
        whole = (small + 1) * half._power_of_two() * (twos - half)._power_of_two()
        return whole, where(twos == 0, small, whole - 1)

    def _exp(self) -> "Vector":
        return self._exp_and_expm1()[0]

    def _expm1(self) -> "Vector":
        return self._exp_and_expm1()[1]

    def combined(self, other: "Vector", total: Total) -> "Vector":
        if total is Total.SUM:
            return self + other
        high = maximum(self, other)
        if total is Total.MAX:
            return high
        return where(abs(high) == math.inf, high, high + (minimum(self, other) - high)._exp()._log1p())

    def _lanes_from(self, start: int, count: int) -> "Vector":
        picks = ir.Constant(ir.VectorType(INT, count), list(range(start, start + count)))
        return self.holding(self.builder.shuffle_vector(self.value, self.value, picks))

    def folded(self, total: Total) -> ir.Value:
        """The total of the lanes."""
        if self.lanes == 1:
            return self.builder.extract_element(self.value, INT(0))
        half = self.lanes // 2
        return self._lanes_from(0, half).combined(self._lanes_from(half, half), total).folded(total)


def spread(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    """The scalar in every lane."""
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined), scalar, INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(INT, lanes), None))
