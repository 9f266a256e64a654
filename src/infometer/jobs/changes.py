"""What moved between two samples of a column, in words."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from infometer.jobs.contrasts import Contrast
from infometer.jobs.shared_bins import BINS, grouped
from infometer.render.view import percent

_REFERENCE, _CURRENT = 0, 1
_CLEAR = 3.0  # Standard errors.
_LABELS_NAMED = 3
_FEW_VALUES = 5
_MOST_KNOWN_LABELS = 256


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else percent(share)


def _moved(shares: np.ndarray) -> str:
    before, after = map(_share, shares)
    if before == after:
        before, after = (f"{share:.3%}" for share in shares)
    return f"{before} → {after}"


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _rise(sides: np.ndarray) -> Any:
    return sides[_CURRENT] - sides[_REFERENCE]


def _standard_difference(counts: np.ndarray, scores: np.ndarray) -> float:
    """How far the mean of a score for each cell rose, in standard errors."""
    sizes, pooled = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    variance = pooled @ (scores - pooled @ scores) ** 2 * (1 / sizes).sum()
    return float(_rise(_shares(counts) @ scores) / math.sqrt(variance)) if variance > 1e-30 else 0.0


def _cell_differences(counts: np.ndarray) -> np.ndarray:
    """How far each cell's share rose, in standard errors."""
    pooled = counts.sum(axis=0) / counts.sum()
    variance = pooled * (1 - pooled) * (1 / counts.sum(axis=1)).sum()
    return _rise(_shares(counts)) / np.sqrt(np.maximum(variance, 1e-300))


def _named(contrast: Contrast, cells: np.ndarray, side: int, one: str, many: str) -> str:
    rows = contrast.counts[side]
    leading = cells[np.argsort(-rows[cells], kind="stable")[:_LABELS_NAMED]]
    names = ", ".join(map(contrast.cell_name, leading)) + ", …" * (len(cells) > len(leading))
    share = _share(rows[cells].sum() / rows.sum())
    return f"{one if len(cells) == 1 else f'{len(cells):,} {many}'} {names} ({'was ' * (side == _REFERENCE)}{share})"


def _one_sided(counts: np.ndarray, side: int) -> np.ndarray:
    """The cells that one sample has alone, if chance hardly explains the other's lack of them."""
    own, other = counts[side], counts[1 - side]
    cells = np.flatnonzero((own > 0) & (other == 0))
    odds = own.sum() / other.sum()
    # The labels that the other sample saw once tell how many it has not seen (Good and Turing).
    expected = (np.count_nonzero(other == 1) + 0.5) * odds
    if own[cells].sum() >= expected + 2 * _CLEAR * math.sqrt(expected * (1 + odds)):
        return cells
    return cells[own[cells] * math.log1p(1 / odds) > math.log(100 * len(own))]


def new_labels(contrast: Contrast) -> str:
    """Labels that a reference with a settled set of them lacks: worth a word, however few their rows."""
    before, after = contrast.counts[:, :-1]
    cells = np.flatnonzero((after > 0) & (before == 0))
    settled = len(before) <= _MOST_KNOWN_LABELS and not (before == 1).any() and 2 * before.sum() >= after.sum()
    if contrast.is_identifier or not len(cells) or not settled:
        return ""
    return _named(contrast, cells, _CURRENT, "new category", "new categories")


def _label_changes(contrast: Contrast) -> list[str]:
    counts = contrast.counts[:, :-1]
    words, others = [], np.ones(counts.shape[1], bool)
    nouns = ("category", "categories") if contrast.columns.edges is None else ("value", "values")
    for side, template in ((_CURRENT, "new {}"), (_REFERENCE, "lost {}")):
        cells = _one_sided(counts, side)
        if len(cells := cells[cells != contrast.unique_cell]):
            words.append(_named(contrast, cells, side, *map(template.format, nouns)))
            others[cells] = False
        elif side == _CURRENT and contrast.columns.edges is None:
            words += filter(None, [new_labels(contrast)])
    if counts[:, others].any(axis=1).all():
        differences = np.zeros(len(others))
        differences[others] = _cell_differences(counts[:, others])
        shares, rise, fall = _shares(contrast.counts), int(differences.argmax()), int(differences.argmin())
        clear = [cell for cell in (rise, fall) if abs(differences[cell]) > _CLEAR] or ([] if words else [rise])
        words += [
            f"{'more' if shares[1, cell] > shares[0, cell] else 'fewer'} {contrast.cell_name(cell)} "
            f"({_moved(shares[:, cell])})"
            for cell in clear[: 1 if others.sum() <= 2 else 2]
        ]
    return words


def quantiles(contrast: Contrast, levels: list[float]) -> np.ndarray:
    """A row of quantiles for each sample, to within a bin."""
    assert contrast.edges is not None
    passed = np.cumsum(_shares(contrast.counts[:, :-1]), axis=1)
    return contrast.edges[np.minimum([np.searchsorted(side, levels) for side in passed], passed.shape[1] - 1)]


def _values_moved(contrast: Contrast, before: float, after: float) -> str:
    digits = next((n for n in range(3, 15) if contrast.value_name(before, n) != contrast.value_name(after, n)), 3)
    return f"{contrast.value_name(before, digits)} → {contrast.value_name(after, digits)}"


def _with_counts(contrast: Contrast, present: np.ndarray) -> Contrast:
    """The same column with these counts of its values, and none missing."""
    return replace(contrast, counts=np.concatenate([present, [[0], [0]]], axis=1))


def _number_changes(contrast: Contrast, explained: bool) -> list[str]:
    """With `explained`, something else is known to have changed, and faint signs are not reported."""
    counts, words = contrast.counts[:, :-1].copy(), []
    shares = _shares(counts)
    gaps = np.abs(_rise(shares))
    peak = int(gaps.argmax())
    # One value, such as a default or a missing-value code, may hold most of the change.
    is_tied = contrast.is_exact or counts[:, peak].sum() * np.count_nonzero(counts.any(axis=0)) > 2 * counts.sum()
    stands_out = gaps[peak] > 2.5 * np.partition(gaps, -2)[-2] and abs(_cell_differences(counts)[peak]) > 2 * _CLEAR
    if is_tied and stands_out:
        more = "more" if shares[1, peak] > shares[0, peak] else "fewer"
        words.append(f"{more} values of {contrast.cell_name(peak)} ({_moved(_shares(contrast.counts)[:, peak])})")
        counts[:, peak] = 0
        if not counts.any(axis=1).all():
            return words
        shares, contrast = _shares(counts), _with_counts(contrast, counts)
    mixture = shares.mean(axis=0)
    ranks = np.cumsum(mixture) - mixture / 2
    low, lower, middle, upper, high = quantiles(contrast, [0.1, 0.25, 0.5, 0.75, 0.9]).T
    is_time = contrast.columns.time_type is not None and contrast.columns.time_type.kind == "M"
    shift = _standard_difference(counts, ranks)
    spread = _standard_difference(counts, np.abs(ranks - 0.5))
    if abs(shift) > min(_CLEAR, max(abs(spread), math.inf if words or explained else 2.0)):
        direction = (("down", "up"), ("earlier", "later"))[is_time][shift > 0]
        shown = [each for each in (("median", middle), ("90th percentile", high), ("10th percentile", low))
                 if each[1][0] != each[1][1] and (each[1][1] > each[1][0]) == (shift > 0)]  # fmt: skip
        detail = f" ({shown[0][0]} {_values_moved(contrast, *shown[0][1])})" if shown else ""
        words.append(f"{'the rest ' * bool(words)}shifted {direction}{detail}")
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        ratio = (high[1] - low[1]) / (high[0] - low[0])
        # The logarithm of a normal sample's 10% to 90% range has a variance of about 0.8 / n.
        resized = abs(np.log(ratio)) > max(_CLEAR * math.sqrt(0.8 * (1 / counts.sum(axis=1)).sum()), 0.03)
        resized &= not (ratio - 1) * _rise(upper - lower) < 0
    if resized and (abs(spread) > _CLEAR or abs(shift) > _CLEAR):
        factor = f" (×{ratio:.3g})" if 0 < ratio < math.inf else ""
        words.append(f"{'wider' if ratio > 1 else 'narrower'} spread{factor}")
    coarse = grouped(_with_counts(contrast, counts), BINS)[0]
    if np.square(_cell_differences(coarse)).sum() > 3 * (shift**2 + resized * spread**2) + 4 * coarse.shape[1]:
        words += _shape_change(contrast)
    return words


def _shape_change(contrast: Contrast) -> list[str]:
    counts, cells = grouped(contrast, BINS)
    present = cells < contrast.counts.shape[1] - 1
    counts, cells = counts[:, present], cells[present]
    differences = _cell_differences(counts)
    at = int(differences.argmax())
    if differences[at] < 2:
        return ["different values within the same range"]
    where = f"from {contrast.cell_name(cells[at])}"
    where += f" to {contrast.cell_name(cells[at + 1])}" if at + 1 < len(cells) else " up"
    return [f"changed shape: more {where} ({_moved(_shares(counts)[:, at])})"]


def change(contrast: Contrast) -> str:
    """For a column whose samples clearly differ."""
    present = contrast.counts[:, :-1]
    absence = np.column_stack([contrast.counts[:, -1], present.sum(axis=1)])
    difference, comparable = _cell_differences(absence)[0], present.any(axis=1).all()
    missing = f"{'more' if difference > 0 else 'fewer'} missing values ({_moved(_shares(absence)[:, 0])})"
    values = np.count_nonzero(present.any(axis=0))
    if not comparable or values == 1:
        return missing
    words = [missing] * bool(abs(difference) > _CLEAR)
    # The larger of the two changes comes first.
    gaps = _rise(np.cumsum(_shares(present), axis=1) if contrast.edges is not None else _shares(present))
    place = len(words) * bool(abs(_rise(_shares(absence)[:, 0])) >= abs(gaps).max() / 2)
    if contrast.edges is None or (contrast.is_exact and values <= _FEW_VALUES):
        moved = np.abs(_cell_differences(present)).max() > _CLEAR
        words[place:place] = _label_changes(contrast) if moved or not words else []
        return "; ".join(words)
    words[place:place] = _number_changes(contrast, bool(words))
    return "; ".join(words or ([missing] if abs(difference) > 2 else _shape_change(contrast)))
