"""A table with every kind of column, and plain counts of it to check the engines against."""

from collections import Counter

import numpy as np
import polars as pl

from infometer.sources.opening import open_source
from infometer.sources.source import Against


def mixed_table(rows, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, 3, rows)

    def noise():
        return random.normal(size=rows)

    def with_gaps(values, share):
        return pl.Series(values).scatter(np.flatnonzero(random.random(rows) < share), None)

    return pl.DataFrame(
        {
            "y": np.array(["no", "maybe", "yes"])[y],
            "strong": y + 0.5 * noise(),
            "single": (0.3 * y + noise()).astype(np.float32),
            "noise": noise(),
            "zeros": np.where(random.random(rows) < 0.6 + 0.1 * y, 0.0, np.exp(noise())),
            "gaps": with_gaps(np.where(random.random(rows) < 0.05 * y, np.nan, y + 2 * noise()), 0.1),
            "count": with_gaps(random.poisson(2 + y), 0.05),
            "coded": np.where(random.random(rows) < 0.1, -999, random.poisson(20 + y)),
            "huge": 2**60 + y + random.integers(0, 3, rows),
            "row": np.arange(rows),
            "day": pl.Series(19000 + 30 * y + random.integers(0, 90, rows)).cast(pl.Date),
            "flag": with_gaps(random.random(rows) < 0.3 + 0.2 * y, 0.02),
            "it's a.b `c`": with_gaps(np.array(["é", "e", "E", "a;b", 'x"y'])[y + random.integers(0, 3, rows)], 0.03),
            "town": [f"t{each}" for each in 3 * random.integers(0, 400, rows) + (y + (random.random(rows) < 0.5)) % 3],
            "id": [f"k{each}" for each in random.permutation(rows)],
            "weight": random.integers(0, 4, rows),
        }
    )


def counted(data, target, names, options=None):
    """For each column, its description and its counts by its own code and the target's label."""
    source, _ = open_source(data, options or {})
    joint = source.joint([target])
    labels = joint.columns[0].value_names()

    def cells(_, tables):
        return {(x, labels[y]): n for x, y, n in zip(tables.x, tables.y, tables.counts, strict=True)}

    scanned = source.scan(names, Against(joint, joint.codes[0], joint.columns[0].axes), cells)
    return {columns.names[0]: (columns, found) for columns, found in scanned}


def plainly_counted(frame, target, columns):
    """The same counts on the same edges or levels, by NumPy and Python."""
    series, bins = frame[columns.names[0]], int(columns.axes["bins"][0])
    if columns.edges is None:
        code_of = {label: code for code, label in enumerate(columns.value_names())}
        codes = [bins if label is None else code_of[label] for label in series.cast(pl.String)]
    else:
        values = series.to_physical().cast(pl.Float64).to_numpy()
        codes = np.where(np.isnan(values), bins, np.searchsorted(columns.edges[0, :bins], values, "right") - 1)
    return dict(Counter(zip(codes, frame[target], strict=True)))


def assert_close_rankings(ours, in_memory, tolerance=0.002):
    keys = [name for name in ("class", "column") if name in ours.table.columns]
    found, expected = ours.table.sort(keys), in_memory.table.sort(keys)
    assert found.select(*keys, "kind", "n", "note").rows() == expected.select(*keys, "kind", "n", "note").rows()
    np.testing.assert_allclose(found["mi_bits"], expected["mi_bits"], atol=tolerance, rtol=0)
    assert ours.rows == in_memory.rows
