"""The few operations that the array API lacks, from each library's own fused kernels where it has them."""

import sys
from typing import Any

import array_api_compat
import numpy as np

from infometer.errors import InputError

Array = Any


def is_torch(array: Array) -> bool:
    return sys.modules.get("torch") is not None and isinstance(array, sys.modules["torch"].Tensor)


def is_compiling_torch() -> bool:
    return sys.modules.get("torch") is not None and sys.modules["torch"].compiler.is_compiling()


def is_jax(array: Array) -> bool:
    return not is_torch(array) and sys.modules.get("jax") is not None and isinstance(array, sys.modules["jax"].Array)


def namespace(array: Array) -> Any:
    if is_torch(array):  # The general look-up goes through a cache, which torch.compile warns about.
        from array_api_compat import torch

        return torch
    return array_api_compat.array_namespace(array)


def device(array: Array) -> Any:
    """Where to make a companion of `array`. JAX moves an unplaced one by itself, sharded or not."""
    return None if is_jax(array) else array.device


def _is_array(given: Any) -> bool:
    return is_torch(given) or is_jax(given) or array_api_compat.is_array_api_obj(given)


def _from_python(given: Any, name: str) -> np.ndarray:
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        raise InputError(f"{name} has masked entries, which a bound cannot skip. Drop those pairs.")
    try:
        array = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} must be one rectangular array of numbers: {error}") from None
    if not (is_compiling_torch() or array.dtype.kind in "biuf"):
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name} values.")
    return array


def widened(given: Any, name: str) -> tuple[Array, Any]:
    """`given` in at least single precision, and the dtype that a result should have."""
    array = given if _is_array(given) and not isinstance(given, np.ndarray) else _from_python(given, name)
    xp = namespace(array)
    if array.dtype in (xp.float32, xp.float64):
        return array, array.dtype
    if xp.isdtype(array.dtype, "real floating"):
        return xp.astype(array, xp.float32) if xp.finfo(array.dtype).bits < 32 else array, array.dtype
    if xp.isdtype(array.dtype, "complex floating"):
        raise InputError(f"{name} must hold real numbers, not complex ones.")
    default = xp.asarray(0.0).dtype
    return xp.astype(array, default), default


def beside(given: Any, array: Array, name: str, dtype: Any = None) -> Array:
    """`given` in the library and on the device of `array`, with its gradient."""
    if is_torch(given) and is_torch(array):
        return given.to(device=array.device, dtype=dtype)
    if is_torch(given) or (is_jax(given) and not is_jax(array)):
        raise InputError(f"{name} comes from another array library than the first argument. Convert one of them.")
    if not isinstance(given, int | float) and (isinstance(given, np.ndarray) or not _is_array(given)):
        given = _from_python(given, name)
        if is_torch(array):  # Torch takes neither reversed nor read-only views.
            given = given.copy()
    return namespace(array).asarray(given, dtype=dtype, device=device(array))


def narrowed(result: Array, dtype: Any) -> Array:
    return result if result.dtype == dtype else namespace(result).astype(result, dtype)


def check_fits(array: Array, shape: tuple[int, ...], name: str, meaning: str) -> None:
    """Refuse an array that does not broadcast to `shape`."""
    sizes = tuple(array.shape)
    if len(sizes) > len(shape) or any(a != 1 and a != b for a, b in zip(sizes[::-1], shape[::-1], strict=False)):
        raise InputError(f"{name} has the shape {sizes}, but needs {meaning}: the shape {tuple(shape)}.")


def known_to_hold(condition: Array) -> bool:
    """Whether any entry is true. False while a compiler traces the code and there are no values."""
    if is_compiling_torch():
        return False
    try:
        return bool(namespace(condition).any(condition))
    except (TypeError, RuntimeError):  # What JAX's tracers and torch.vmap raise.
        return False


def constant(array: Array) -> Array:
    """The same values, through which no gradient flows."""
    if is_torch(array):
        return array.detach()
    return sys.modules["jax"].lax.stop_gradient(array) if is_jax(array) else array


def mean(array: Array) -> Array:
    """Over the last axis, dividing first so that the sum cannot overflow."""
    return (array / array.shape[-1]).sum(-1)


def log_sum_exp(array: Array) -> Array:
    """ln Σ exp over the last axis."""
    if is_torch(array):
        return array.logsumexp(-1)
    if is_jax(array):
        return sys.modules["jax"].nn.logsumexp(array, axis=-1)
    xp = namespace(array)
    top = xp.max(array, axis=-1, keepdims=True)
    top = xp.where(xp.isfinite(top), top, 0.0)
    with np.errstate(divide="ignore", over="ignore"):
        return xp.log(xp.sum(xp.exp(array - top), axis=-1)) + top[..., 0]


def softplus(array: Array) -> Array:
    """ln(1 + exp)."""
    xp = namespace(array)
    if is_torch(array):  # At its default threshold of 20, torch's shortcut loses digits of a double.
        return sys.modules["torch"].nn.functional.softplus(array, threshold=40)
    return xp.logaddexp(array, xp.zeros_like(array))
