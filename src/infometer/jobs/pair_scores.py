"""The default estimator on chosen pairs of columns, each of which is encoded once."""

from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from infometer.estimators.counting import code_type, count_tables
from infometer.estimators.ladder.scoring import score_tables
from infometer.estimators.sparse import Scattered
from infometer.parallel import thread_map
from infometer.render.progress import tracked
from infometer.sources.table import Table

_VALUES_PER_TASK = 1 << 18


def fine_pair_scores(table: Table, names: list[str], first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`SCORE` records for pairs of positions in `names`, which are sorted by `first`."""
    wanted = [names[at] for at in np.flatnonzero(np.bincount(np.append(first, second)))]
    encoded = {}
    for columns, codes in chain(*table.map_batches(table.batches(wanted), lambda batch: list(table.encode(batch)))):
        for index, (name, is_identifier) in enumerate(zip(columns.names, columns.identifiers, strict=True)):
            axis = columns.axes[index : index + 1].copy()
            if is_identifier:
                presence = (codes[index] == axis["bins"]).astype(np.uint16)[np.newaxis]  # type: ignore[index]
                axis["bins"] = 1
                encoded[name] = presence, 0, axis
            else:
                encoded[name] = codes, index, axis
    axes = np.concatenate([encoded[name if name in encoded else wanted[0]][2] for name in names])

    def codes_of(position: int) -> np.ndarray:
        codes, index, _ = encoded[names[position]]
        return codes.column(index, table.rows) if isinstance(codes, Scattered) else codes[index]

    def score(pairs: slice) -> np.ndarray:
        anchor, others = first[pairs.start], second[pairs]
        axis = axes[anchor : anchor + 1]
        target = codes_of(anchor).astype(code_type(axis["bins"][0] + 1))
        tables = count_tables(np.array([codes_of(other) for other in others]), axes[others], target, axis)
        if table.drop_missing:
            tables = tables.without_missing()
            flipped = replace(tables, x=tables.y, y=tables.x, x_axes=tables.y_axes, y_axes=tables.x_axes)
            tables = flipped.without_missing()
        return score_tables(tables)

    size, bounds = max(1, _VALUES_PER_TASK // table.rows), [0, *(np.flatnonzero(np.diff(first)) + 1), len(first)]
    tasks = [
        slice(start, min(start + size, stop)) for begin, stop in pairwise(bounds) for start in range(begin, stop, size)
    ]
    scores = thread_map(score, tasks, table.threads)
    return np.concatenate([*tracked(scores, len(first), "Refining", lambda done: done.size)])
