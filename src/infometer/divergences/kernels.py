"""The loops that run terms, each compiled for the terms at hand on first use and kept on disk."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from threading import Lock
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infometer.compiled import kernel, read_only
from infometer.divergences.elementwise import where
from infometer.divergences.records import Term, Total
from infometer.divergences.vectors import DOUBLE, INT, LONG, Vector, spread

PANEL = 32
_LANES = 8
# This many cells of a panel fit the fastest cache. Summing them apart also keeps rounding small.
_CHUNK = 96

_recipes: dict[str, tuple[Callable[..., None], Any]] = {}
_kernels: dict[str, Any] = {}
_lock = Lock()


class _Writer:
    """Access to contiguous arrays from generated code."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.build, self.lanes, self.type = builder, lanes, ir.VectorType(DOUBLE, lanes)

    def shape(self, array: Any) -> list[ir.Value]:
        return cgutils.unpack_tuple(self.build, array.shape)

    def loop(self, stop: ir.Value, step: int = 1, start: ir.Value | None = None) -> Any:
        return cgutils.for_range_slice(self.build, LONG(0) if start is None else start, stop, LONG(step))

    def at(self, array: Any, index: ir.Value) -> ir.Value:
        return self.build.gep(array.data, [index])

    def item(self, array: Any, index: ir.Value) -> ir.Value:
        return self.build.load(self.at(array, index))

    def flat(self, row: ir.Value, width: ir.Value, column: ir.Value) -> ir.Value:
        return self.build.add(self.build.mul(row, width), column)

    def repeated(self, array: Any, index: ir.Value) -> Vector:
        return Vector(self.build, spread(self.build, self.item(array, index), self.lanes))

    def pointer(self, array: Any, index: ir.Value) -> ir.Value:
        return self.build.bitcast(self.at(array, index), self.type.as_pointer())

    def load(self, array: Any, index: ir.Value) -> Vector:
        return Vector(self.build, self.build.load(self.pointer(array, index), align=8))

    def store(self, vector: Vector, array: Any, index: ir.Value) -> None:
        self.build.store(vector.value, self.pointer(array, index), align=8)

    def load_some(self, array: Any, index: ir.Value, count: ir.Value) -> Vector:
        """Lanes from `count` on read nothing and hold 0, which adds nothing to any total."""
        positions = ir.Constant(ir.VectorType(LONG, self.lanes), list(range(self.lanes)))
        mask = self.build.icmp_signed("<", positions, spread(self.build, count, self.lanes))
        arguments = [self.pointer(array, index), INT(8), mask, ir.Constant(self.type, None)]
        signature = ir.FunctionType(self.type, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.build.module, signature, f"llvm.masked.load.v{self.lanes}f64.p0")
        return Vector(self.build, self.build.call(function, arguments))

    def new_total(self, term: Term) -> ir.Value:
        return cgutils.alloca_once_value(self.build, ir.Constant(self.type, [term.total.empty] * self.lanes))

    def total(self, slot: ir.Value) -> Vector:
        return Vector(self.build, self.build.load(slot))

    def add_cells(self, slot: ir.Value, term: Term, p: Vector, q: Vector, parameter: Vector) -> None:
        cells = term.at(p, q, parameter, masked=False)
        self.build.store(self.total(slot).combined(cells, term.total).value, slot)


def _write_listed(builder: ir.IRBuilder, terms: Sequence[Term], parameters: Any, *arrays: Any) -> None:
    out, p, q, p_starts, q_starts, lengths = arrays
    write = _Writer(builder, _LANES)
    (pairs,) = write.shape(lengths)
    settings = [write.repeated(parameters, LONG(index)) for index in range(len(terms))]
    with write.loop(pairs) as (pair, _):
        p_start, q_start, length = (write.item(array, pair) for array in (p_starts, q_starts, lengths))
        slots = [write.new_total(term) for term in terms]
        with write.loop(length, _LANES) as (cell, _):
            left = builder.sub(length, cell)
            p_cells = write.load_some(p, builder.add(p_start, cell), left)
            q_cells = write.load_some(q, builder.add(q_start, cell), left)
            for slot, term, setting in zip(slots, terms, settings, strict=True):
                write.add_cells(slot, term, p_cells, q_cells, setting)
        for index, (slot, term) in enumerate(zip(slots, terms, strict=True)):
            builder.store(write.total(slot).folded(term.total), write.at(out, write.flat(LONG(index), pairs, pair)))


def _write_tile(builder: ir.IRBuilder, terms: Sequence[Term], parameters: Any, out: Any, p: Any, panels: Any) -> None:
    (term,), write = terms, _Writer(builder, PANEL)
    (rows, cells), (_, width), setting = write.shape(p), write.shape(out), write.repeated(parameters, LONG(0))
    with write.loop(width, PANEL) as (column, _), write.loop(cells, _CHUNK) as (start, _):
        stop = builder.add(start, LONG(_CHUNK))
        stop = builder.select(builder.icmp_signed("<", stop, cells), stop, cells)
        with write.loop(rows) as (row, _):
            slot = write.new_total(term)
            with write.loop(stop, start=start) as (cell, _):
                q_cells = write.load(panels, write.flat(column, cells, builder.mul(cell, LONG(PANEL))))
                write.add_cells(slot, term, write.repeated(p, write.flat(row, cells, cell)), q_cells, setting)
            place = write.flat(row, width, column)
            with builder.if_then(builder.icmp_signed(">", start, LONG(0))):
                builder.store(write.load(out, place).combined(write.total(slot), term.total).value, slot)
            write.store(write.total(slot), out, place)


def _write_cells(builder: ir.IRBuilder, terms: Sequence[Term], parameters: Any, out: Any, p: Any, q: Any) -> None:
    (term,), write = terms, _Writer(builder, _LANES)
    (count,), setting = write.shape(p), write.repeated(parameters, LONG(0))
    with write.loop(count, _LANES) as (cell, _):
        p_cells, q_cells = (write.load_some(side, cell, builder.sub(count, cell)) for side in (p, q))
        write.store(term.at(p_cells, q_cells, setting, masked=False), out, cell)


def _write_finish(builder: ir.IRBuilder, recipe: tuple, doubts: Any, out: Any, *totals: Any) -> None:
    (formula, layouts), write = recipe, _Writer(builder, PANEL)
    rows, width = write.shape(out)

    def total(array: Any, layout: tuple[bool, bool], row: ir.Value, column: ir.Value) -> Vector:
        (down, across), stride = layout, write.shape(array)[1]
        if not across:
            return write.repeated(array, row if down else LONG(0))
        return write.load_some(array, write.flat(row, stride, column) if down else column, builder.sub(stride, column))

    doubted = cgutils.alloca_once_value(builder, ir.Constant(write.type, None))
    # Down the rows, so that what depends on the columns alone is worked out once.
    with write.loop(width, PANEL) as (column, _), write.loop(rows) as (row, _):
        value, doubt = formula(*(total(*each, row, column) for each in zip(totals, layouts, strict=True)))
        if doubt is not None:
            value = where(doubt, np.nan, value)
            builder.store(where(doubt, 1.0, write.total(doubted)).value, doubted)
        write.store(value, out, write.flat(row, width, column))
    builder.store(write.total(doubted).folded(Total.MAX), write.at(doubts, LONG(0)))


@intrinsic(prefer_literal=True)
def _generated(_: Any, key: Any, arrays: Any) -> Any:
    def write(context: Any, builder: ir.IRBuilder, __: Any, arguments: Any) -> Any:
        loop, recipe = _recipes[key.literal_value]
        values = zip(arrays.types, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        loop(builder, recipe, *(context.make_array(kind)(context, builder, value) for kind, value in values))
        return context.get_dummy_value()

    return types.none(key, arrays), write


def _kernel_for(loop: Callable[..., None], recipe: Any, names: Iterable[str]) -> Any:
    """`names` must tell this recipe from every other."""
    key = ",".join([loop.__name__, *names])
    with _lock:
        if key not in _kernels:

            def run(arrays: tuple) -> None:
                _generated(key, arrays)

            # The name picks the cache file, which processes then never share between kernels.
            run.__qualname__ = f"terms_{sha256(key.encode()).hexdigest()[:16]}"
            _recipes[key], _kernels[key] = (loop, recipe), kernel(run)
        return _kernels[key]


def _run(loop: Callable[..., None], terms: Sequence[Term], out: np.ndarray, *inputs: np.ndarray) -> np.ndarray:
    parameters = np.array([term.parameter for term in terms], float)
    _kernel_for(loop, terms, (term.name for term in terms))((parameters, out, *map(read_only, inputs)))
    return out


def segment_totals(terms: Sequence[Term], p: np.ndarray, q: np.ndarray, *segments: np.ndarray) -> np.ndarray:
    """Terms × pairs, in one pass. `segments` are each pair's start in p, its start in q, and its length."""
    out = np.empty((len(terms), len(segments[0])))
    return _run(_write_listed, terms, out, p.reshape(-1), q.reshape(-1), *(np.asarray(a, np.int64) for a in segments))


def as_panels(rows: np.ndarray) -> np.ndarray:
    """Rows in groups, each stored cell by cell, so that a vector holds one cell of many rows."""
    panels = np.ones((-(-len(rows) // PANEL), rows.shape[1], PANEL))
    for index, panel in enumerate(panels):
        group = rows[index * PANEL : (index + 1) * PANEL]
        panel[:, : len(group)] = group.T
    return panels


def tile_totals(term: Term, p: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Every row of p against every row in the panels, their padding included."""
    return _run(_write_tile, [term], np.empty((len(p), len(panels) * PANEL)), p, panels)


def finished_block(
    name: str, formula: Callable[..., tuple], totals: Sequence[np.ndarray], height: int, width: int
) -> tuple[np.ndarray, bool]:
    """`formula` gives a value and any doubt from totals that broadcast. Values in doubt, if there are any, are NaN."""
    layouts = [(len(total) > 1, total.shape[1] > 1) for total in totals]
    doubts, out = np.empty(1), np.empty((height, -(-width // PANEL) * PANEL))
    _kernel_for(_write_finish, (formula, layouts), (name, str(layouts)))((doubts, out, *map(read_only, totals)))
    return out[:, :width], bool(doubts[0])


def cell_values(term: Term, p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return _run(_write_cells, [term], np.empty(len(p) + _LANES), p, q)[: len(p)]
