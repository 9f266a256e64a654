"""Tiled row sums for PyTorch. As operators, their loops are not unrolled, nor their tiles kept, by torch.compile."""

from typing import Any

import torch
from torch import Tensor

from infometer.bounds import tiles


@torch.library.custom_op("infometer::row_log_sums", mutates_args=())
def row_log_sums(x: Tensor, y: Tensor, size: int) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        return tiles.row_log_sums(x, y, size).contiguous()


@torch.library.custom_op("infometer::row_log_sums_backward", mutates_args=())
def _gradients(x: Tensor, y: Tensor, sums: Tensor, upstream: Tensor, size: int) -> tuple[Tensor, Tensor]:
    of_x, of_y = x.new_zeros(x.shape), y.new_zeros(y.shape)
    weighted = x * upstream[..., None]
    with torch.autocast(x.device.type, enabled=False):
        for rows in tiles.spans(x.shape[-2], size):
            for columns in tiles.spans(y.shape[-2], size):
                shares = tiles.negatives(x, y, rows, columns).sub_(sums[..., rows, None]).exp_()
                of_x[..., rows, :].add_(shares @ y[..., columns, :])
                of_y[..., columns, :].add_(shares.mT @ weighted[..., rows, :])
    return of_x.mul_(upstream[..., None]), of_y


def _remember(ctx: Any, inputs: tuple[Tensor, Tensor, int], output: Tensor) -> None:
    x, y, ctx.size = inputs
    ctx.save_for_backward(x, y, output)


def _backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    return (*_gradients(*ctx.saved_tensors, upstream, ctx.size), None)


row_log_sums.register_fake(lambda x, y, size: x.new_empty(x.shape[:-1]))
_gradients.register_fake(lambda x, y, sums, upstream, size: (x.new_empty(x.shape), y.new_empty(y.shape)))
row_log_sums.register_autograd(_backward, setup_context=_remember)
