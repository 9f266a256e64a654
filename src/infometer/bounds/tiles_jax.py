"""Row sums for JAX, in blocks of rows that the backward pass computes again."""

from functools import partial

import jax

from infometer.bounds.arrays import Array, log_sum_exp

# Fewer rows than this leave the matrix products waiting for memory.
_FEWEST_ROWS = 128


@partial(jax.jit, static_argnames="size")
def row_log_sums(x: Array, y: Array, size: int) -> Array:
    block_rows = min(max(size * size // y.shape[-2], min(size, _FEWEST_ROWS)), x.shape[-2])

    def of_matrices(x: Array, y: Array) -> Array:
        positions = jax.numpy.arange(len(y))

        @jax.checkpoint
        def of_row(numbered: tuple[Array, Array]) -> Array:
            position, row = numbered
            return log_sum_exp(jax.numpy.where(positions == position, -jax.numpy.inf, y @ row))

        return jax.lax.map(of_row, (positions[: len(x)], x), batch_size=block_rows)

    return jax.numpy.vectorize(of_matrices, signature="(n,d),(m,d)->(n)")(x, y)
