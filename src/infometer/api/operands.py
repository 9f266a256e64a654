"""The two sides of a divergence: matched by label, of one array library and type, and checked."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from infometer.divergences.catalogue import axis_count
from infometer.divergences.checks import checked, is_sparse
from infometer.divergences.elementwise import is_numpy, namespace
from infometer.divergences.records import Measure
from infometer.errors import InputError
from infometer.measures.checks import real_array
from infometer.measures.frames import is_pandas, offers
from infometer.measures.units import Unit, nats_per_unit, unit_name

_PLAIN = (np.ndarray, list, tuple)


def _labels(values: Any, what: str) -> list[Any] | None:
    if isinstance(values, _PLAIN):
        return None
    if isinstance(values, Mapping):
        labels = list(values)
    elif is_pandas(values, "Series"):
        labels = list(values.index)
    elif offers(values, "columns") and offers(values, "to_numpy"):
        labels = list(values.columns)
    else:
        return None
    # NaN is unequal to itself, but as a label it is one outcome.
    labels = [math.nan if isinstance(label, float) and math.isnan(label) else label for label in labels]
    if len(set(labels)) < len(labels):
        seen: set[Any] = set()
        repeated = next(label for label in labels if label in seen or seen.add(label))  # type: ignore[func-returns-value]
        raise InputError(f"{what} has the label {repeated!r} more than once. Add those entries up first.")
    return labels


def _is_foreign(values: Any) -> bool:
    """Whether it is an array of another library, such as PyTorch or JAX."""
    if isinstance(values, (*_PLAIN, np.generic)):
        return False
    return hasattr(values, "__array_namespace__") or (offers(values, "detach") and offers(values, "device"))


def _as_array(values: Any, what: str) -> Any:
    if _is_foreign(values):
        return values
    if is_sparse(values):
        from scipy.sparse import csr_array

        rows = csr_array(values.reshape(1, -1) if values.ndim == 1 else values, copy=True)
        rows.data = real_array(rows.data, what)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return rows
    return real_array(list(values.values()) if isinstance(values, Mapping) else values, what)


def aligned(named: Mapping[str, Any]) -> tuple[list[Any], list[Any] | None]:
    """Arrays, on the union of their labels if all have labels, and those labels. An absent label counts as 0."""
    labels = [_labels(values, what) for what, values in named.items()]
    arrays = [_as_array(values, what) for what, values in named.items()]
    known = [each for each in labels if each is not None]
    if len(known) < len(labels):
        if any(isinstance(values, Mapping) for values in named.values()):
            raise InputError("A dict is matched by label, but the other side has no labels. Make both dicts or Series.")
        return arrays, None
    if all(each == known[0] for each in known):
        return arrays, known[0]
    union = {label: place for place, label in enumerate(dict.fromkeys(label for each in known for label in each))}
    for index, each in enumerate(known):
        if isinstance(list(named.values())[index], Mapping) and arrays[index].ndim != 1:
            raise InputError("Each label of a dict must have one number.")
        wide = np.zeros((*arrays[index].shape[:-1], len(union)))
        wide[..., [union[label] for label in each]] = arrays[index]
        arrays[index] = wide
    return arrays, list(union)


def _float_type(values: Any) -> Any:
    kind = getattr(values, "dtype", None)
    return kind if isinstance(kind, np.dtype) and kind.kind == "f" and kind.itemsize < 8 else np.dtype(float)


def _in_one_library(p: Any, q: Any) -> tuple[Any, Any, Any]:
    """Both as floats of at least single precision, and the type of the answer."""
    from array_api_compat import device

    own = [side for side in (p, q) if _is_foreign(side)]
    try:
        xp = namespace(*own)
    except TypeError:
        raise InputError("The two sides come from different array libraries. Convert one of them.") from None
    if any(xp.isdtype(side.dtype, "complex floating") for side in own):
        raise InputError("The values are complex. A divergence needs real numbers.")
    floats = [side for side in own if xp.isdtype(side.dtype, "real floating")]
    dtype = xp.result_type(*floats) if floats else xp.asarray(1.0).dtype
    working = xp.float32 if xp.finfo(dtype).bits < 32 else dtype

    def converted(side: Any) -> Any:
        if _is_foreign(side):
            return xp.astype(side, working, copy=False)
        return xp.asarray(side.toarray() if is_sparse(side) else side.copy(), dtype=working, device=device(own[0]))

    return converted(p), converted(q), dtype


def _check_shapes(p: Any, q: Any, names: tuple[str, str], axes: int) -> None:
    for side, what in zip((p, q), names, strict=True):
        if side.ndim < axes or not all(side.shape[-axes:]):
            item = (
                "a matrix, or a stack of matrices" if axes == 2 else "a vector with at least one cell, or rows of them"
            )
            raise InputError(f"{what} has shape {tuple(side.shape)}. It must be {item}.")
    if p.shape[-axes:] != q.shape[-axes:]:
        sizes = [" × ".join(map(str, side.shape[-axes:])) for side in (p, q)]
        raise InputError(f"{names[0]} has {sizes[0]} cells but {names[1]} has {sizes[1]}. They must be the same cells.")


@dataclass(frozen=True)
class Operands:
    p: Any
    q: Any
    dtype: Any
    """The type of the answer."""
    axes: int


def operands(p: Any, q: Any, names: tuple[str, str], measures: Collection[Measure], normalize: bool) -> Operands:
    """`names` are what errors call the two sides."""
    axes, same, types = axis_count(next(iter(measures))), p is q, (_float_type(p), _float_type(q))
    if axes == 2 and normalize:
        raise InputError("normalize applies to vectors. Scale the matrices yourself, by their traces for example.")
    if axes == 2:
        p, q = (side.toarray() if is_sparse(side) else side for side in (p, q))
        if is_pandas(p, "DataFrame") and is_pandas(q, "DataFrame"):
            if set(p.index) != set(q.index) or set(p.columns) != set(q.columns):
                raise InputError("The two matrices have different labels. Give them the same rows and columns.")
            q = q.loc[p.index, p.columns]
    second = names[1] if names[1] != names[0] else f"{names[1]} again"
    arrays, labels = aligned({names[0]: p} if same else {names[0]: p, second: q})
    p, q = arrays[0], arrays[-1]
    if _is_foreign(p) or _is_foreign(q):
        p, q, dtype = _in_one_library(p, q)
        epsilons = [float(namespace(p).finfo(dtype).eps)] * 2
    else:
        dtype, epsilons = np.promote_types(*types), [float(np.finfo(kind).eps) for kind in types]
    _check_shapes(p, q, names, axes)
    p = checked(p, names[0], measures, normalize, epsilons[0], labels)
    return Operands(p, p if same else checked(q, names[1], measures, normalize, epsilons[1], labels), dtype, axes)


def units_of(measures: Mapping[str, Measure], base: float | None) -> dict[str, float]:
    """What divides each measure's nats. Of several measures, a base applies to those that it can."""
    size = nats_per_unit(base)
    units = {name: size if each.logarithmic and not each.customary_scale else 1.0 for name, each in measures.items()}
    if size != 1 and len(measures) == 1 and not (only := next(iter(measures.values()))).logarithmic:
        raise InputError(f"{only.name} is not measured in bits or nats, so base does not apply. Leave it out.")
    return units


def named_units(measures: Mapping[str, Measure], base: float | None) -> dict[str, Unit]:
    """`units_of`, with what each unit is called."""
    sizes = units_of(measures, base)
    return {
        name: Unit(sizes[name], unit_name(None if each.customary_scale else base) if each.logarithmic else None)
        for name, each in measures.items()
    }


def as_answer(value: Any, unit: float, dtype: Any) -> Any:
    """In the unit and type that were asked for; one double is a Python float."""
    if unit != 1:
        value = value / unit
    if not is_numpy(value):
        return namespace(value).astype(value, dtype, copy=False)
    if value.ndim:
        return value.astype(dtype, copy=False)
    return float(value) if dtype.itemsize == 8 else dtype.type(value)
