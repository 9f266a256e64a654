"""Scores and their minimum for a few rows at once, in vector registers.

A matrix product would write every score to memory and read it back to find the least. Here each
register holds the scores of one row against a block of centres, and only the winner leaves it.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 8
VECTOR_BYTES = 64 if binding.get_host_cpu_features().get("avx512f") else 32
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)


@intrinsic
def nearest_in_tile(  # type: ignore[no-untyped-def]
    typing_context, values, members, start, slopes, offsets, wanted, found
):
    """For rows `members[start : start + TILE]`: the best centre to `found[0]`, its lead to `found[1]`.

    `slopes` is (blocks, columns, lanes), already negated, and `offsets` is (blocks, lanes). Block b
    is scored only if bit b % 64 of `wanted` is set. Ties go to the first centre.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def array(position: int) -> Any:
            return context.make_array(signature.args[position])(context, builder, arguments[position])

        size = values.dtype.bitwidth // 8
        lanes, number = VECTOR_BYTES // size, context.get_value_type(values.dtype)
        vector, suffix = ir.VectorType(number, lanes), f"v{lanes}f{8 * size}"

        def call(name: str, returns: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(returns, [vector] * len(operands))
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
            return builder.call(function, operands, fastmath=("nnan", "nsz"))

        def spread(scalar: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), scalar, _LANE(0))
            return builder.shuffle_vector(first, first, ir.VectorType(_LANE, lanes)(None))

        def load(pointer: Any, position: Any) -> Any:
            return builder.load(builder.gep(builder.bitcast(pointer, vector.as_pointer()), [position]), align=size)

        def registers(initial: Any) -> list[Any]:
            return [cgutils.alloca_once_value(builder, initial) for _ in range(TILE)]

        def pick(relation: str, left: Any, right: Any, yes: Any, no: Any) -> Any:
            return builder.select(builder.fcmp_ordered(relation, left, right), yes, no)

        table, chosen, planes, constants, out = map(array, (0, 1, 3, 4, 6))
        blocks, width, _ = cgutils.unpack_tuple(builder, planes.shape)
        first = builder.gep(chosen.data, [arguments[2]])
        starts = [builder.mul(builder.load(builder.gep(first, [_INDEX(at)])), width) for at in range(TILE)]
        rows = [builder.gep(table.data, [each]) for each in starts]
        far = vector([float("inf")] * lanes)
        each_lane = vector([float(lane) for lane in range(lanes)])
        best, second, winner = registers(far), registers(far), registers(each_lane)
        with cgutils.for_range(builder, blocks) as block:
            bit = builder.lshr(arguments[5], builder.and_(block.index, _INDEX(63)))
            with builder.if_then(builder.trunc(bit, ir.IntType(1))):
                scores, base = registers(load(constants.data, block.index)), builder.mul(block.index, width)
                with cgutils.for_range(builder, width) as column:
                    slope = load(planes.data, builder.add(base, column.index))
                    for row, score in zip(rows, scores, strict=True):
                        value = spread(builder.load(builder.gep(row, [column.index])))
                        builder.store(call("fmuladd", vector, value, slope, builder.load(score)), score)
                lowest = spread(builder.sitofp(builder.mul(block.index, _INDEX(lanes)), number))
                labels = builder.fadd(lowest, each_lane)
                for at in range(TILE):
                    score, leader, rival, label = (builder.load(each[at]) for each in (scores, best, second, winner))
                    loser = pick(">", score, leader, score, leader)
                    builder.store(pick("<", loser, rival, loser, rival), second[at])
                    builder.store(pick("<", score, leader, labels, label), winner[at])
                    builder.store(pick("<", score, leader, score, leader), best[at])
        for at in range(TILE):
            leader, rival, labels = (builder.load(each[at]) for each in (best, second, winner))
            least = call("vector.reduce.fmin", number, leader)
            label = call("vector.reduce.fmin", number, pick("==", leader, spread(least), labels, far))
            runner_up = call("vector.reduce.fmin", number, pick("==", labels, spread(label), rival, leader))
            builder.store(label, builder.gep(out.data, [_INDEX(at)]))
            builder.store(builder.fsub(runner_up, least), builder.gep(out.data, [_INDEX(TILE + at)]))
        return context.get_dummy_value()

    return types.void(values, members, types.int64, slopes, offsets, types.int64, found), generate
