"""A column's code, as an SQL expression."""

import numpy as np

from infometer.sources.chunks.coding import Coder
from infometer.sources.databases.dialects import Dialect
from infometer.sources.databases.fields import Field
from infometer.sources.databases.profiling import Profiled
from infometer.sources.databases.queries import search


def fine_codes(coder: Coder) -> np.ndarray:
    """What each fine code is counted as."""
    return np.arange(coder.span) if coder.groups is None else coder.groups.astype(np.int64)


def thinned(masses: np.ndarray, blocks: int) -> np.ndarray:
    """Each bin as the first of its block, for about `blocks` equal ones. A heavy bin stays alone, as does missing."""
    heavy = masses * blocks >= masses.sum()
    light = masses * ~heavy  # They share the blocks that the heavy ones leave.
    share = light * (blocks - heavy.sum()) / max(light.sum(), 1)
    block = np.floor(np.cumsum(share) - share / 2)
    starts = np.append(True, (np.diff(block) > 0) | heavy[1:] | heavy[:-1])
    return np.append(np.maximum.accumulate(np.where(starts, np.arange(len(masses)), 0)), len(masses))


def bin_code(dialect: Dialect, value: str, edges: np.ndarray, codes: np.ndarray) -> str:
    """`codes` has an entry for the bin that starts at each edge, and one for NULL."""
    if len(codes) == 1:
        return f"({codes[0]})"
    starts = np.flatnonzero(np.diff(codes[:-1])) + 1
    outcomes = codes[np.append(0, starts)].tolist()
    if dialect.name == "postgres" and len(starts):
        bounds = ",".join(map(repr, edges[starts].astype(np.float64).tolist()))
        found = f"WIDTH_BUCKET({value}, CAST('{{{bounds}}}' AS DOUBLE PRECISION[]))"
        if outcomes[-1] - outcomes[0] == len(starts):
            return f"COALESCE({found} + {outcomes[0]}, {codes[-1]})"
        return f"COALESCE((CAST('{{{','.join(map(str, outcomes))}}}' AS INTEGER[]))[{found} + 1], {codes[-1]})"
    tree = search(value, [dialect.number(edge) for edge in edges[starts].tolist()], outcomes)
    return f"CASE WHEN {value} IS NULL THEN {codes[-1]} ELSE {tree} END"


def level_code(dialect: Dialect, field: Field, own: Profiled, coder: Coder, codes: np.ndarray, encoding: str) -> str:
    """Labels go back to the engine as hexadecimal bytes, which no quote, collation or encoding can alter."""
    assert coder.fine.labels is not None
    labels = coder.fine.labels[0][0].to_list()
    places = {label: at for at, label in enumerate(labels[: len(labels) - coder.pools])}
    spellings, other = dict(own.spellings), codes[max(len(codes) - 2, 0)]
    if own.coder.pools:  # Another table may have named labels that are rare here.
        spellings = {label.encode(encoding): label for label in places} | spellings
    stored = sorted(spellings)
    literals = list(map(dialect.bytes_literal, stored))
    outcomes = [codes[-1 if (label := spellings[each]) is None else places.get(label, -2)] for each in stored]
    if own.coder.pools:
        pairs = zip(literals, outcomes, strict=True)
        outcomes = [f"CASE WHEN {field.value} = {each} THEN {code} ELSE {other} END" for each, code in pairs]
    tree = search(field.value, literals[1:], outcomes or [other])
    return f"CASE WHEN {field.value} IS NULL THEN {codes[-1]} ELSE {tree} END"
