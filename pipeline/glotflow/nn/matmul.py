"""Float32 matrix multiplication, through oneDNN where the matrices are large enough.

torch multiplies with MKL, which uses AVX-512 on Intel's processors only. oneDNN, which torch also ships,
uses it on any processor, but compiles a kernel for each shape, so row counts are rounded to a coarse grid.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

_HAS_FAST_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_MIN_MULTIPLY_COUNT, _MIN_DIMENSION = 1 << 21, 64
_COLUMN_BLOCK_SIZE, _MAX_CACHED_ELEMENTS = 2_048, 1 << 22


def compute_matmul(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `rows` (…, n, inner) · `weight` (…, inner, outer) + `bias` (…, 1, outer), with no gradient."""
    if not should_use_onednn(rows, weight):
        if rows.is_cpu and rows.ndim == 2 and len(rows) >= _MIN_DIMENSION and _is_wide_matrix(weight):
            return _multiply_in_column_blocks(rows, weight, bias)
        add_matmul = torch.addmm if rows.ndim == 2 else torch.baddbmm
        return rows @ weight if bias is None else add_matmul(bias, rows, weight)
    if rows.ndim > 2:
        biases = [None] * len(rows) if bias is None else bias
        return torch.stack(list(map(compute_matmul, rows, weight, biases)))
    padding_count = -len(rows) % _get_grid_step(len(rows))
    padded = torch.cat([rows, rows.new_zeros(padding_count, rows.shape[1])]) if padding_count else rows
    return _multiply_with_onednn(padded, weight, bias)[: len(rows)]


def compute_transposed_matmul(left: Tensor, right: Tensor) -> Tensor:
    """Return `left`ᵀ · `right` for shapes (…, n, a) and (…, n, b), with no gradient. Prefer a ≤ b."""
    if left.shape[-2] < _MIN_DIMENSION or not should_use_onednn(left.mT, right):
        return left.mT @ right
    if left.ndim > 2:
        return torch.stack(list(map(compute_transposed_matmul, left, right)))
    split_index = len(left) - len(left) % _get_grid_step(len(left))
    result = _multiply_with_onednn(left[:split_index].T, right[:split_index], None)
    return result.addmm_(left[split_index:].T, right[split_index:]) if split_index < len(left) else result


def apply_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `functional.linear(inputs, weight, bias)`, through oneDNN where that is faster."""
    rows = inputs.reshape(-1, weight.shape[1])
    if torch.compiler.is_compiling() or not should_use_onednn(rows, weight.T):
        return functional.linear(inputs, weight, bias)
    if torch.is_grad_enabled():
        outputs = _Linear.apply(rows, weight, bias)
    else:
        outputs = compute_matmul(rows, weight.T, bias)
    return outputs if inputs.ndim == 2 else outputs.view(*inputs.shape[:-1], -1)


class Linear(nn.Linear):
    """`nn.Linear`, computed by `apply_linear`."""

    def forward(self, input: Tensor) -> Tensor:
        """Map `input` (…, in_features) to (…, out_features)."""
        return apply_linear(input, self.weight, self.bias)


def replace_linear_layers[Model: nn.Module](model: Model) -> Model:
    """Convert every `nn.Linear` in `model` to `Linear` in place, and return `model`. Weight names stay."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
    return model


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return compute_matmul(rows, weight.T, bias).detach()  # Autograd forbids in-place changes to a view.

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = ctx.saved_tensors
        needs_d_rows, needs_d_weight, needs_d_bias = ctx.needs_input_grad
        return (
            compute_matmul(d_output, weight) if needs_d_rows else None,
            _compute_weight_gradient(rows, weight, d_output) if needs_d_weight else None,
            d_output.sum(0) if needs_d_bias else None,
        )


def _compute_weight_gradient(rows: Tensor, weight: Tensor, d_output: Tensor) -> Tensor:
    """Return the gradient in the memory layout of `weight`, since autograd would otherwise copy it."""
    if weight.is_contiguous():
        return compute_transposed_matmul(d_output, rows)
    return compute_transposed_matmul(rows, d_output).T


def should_use_onednn(left: Tensor, right: Tensor) -> bool:
    """Return whether oneDNN is the faster backend for `left` (…, n, inner) · `right` (…, inner, outer)."""
    inner, outer = right.shape[-2:]
    return (
        left.shape[-2] * inner * outer >= _MIN_MULTIPLY_COUNT
        and min(inner, outer) >= _MIN_DIMENSION
        and left.is_cpu
        and left.dtype == right.dtype == torch.float32
        and _HAS_FAST_ONEDNN
        and bool(torch.backends.mkldnn.enabled)
    )


def _is_wide_matrix(weight: Tensor) -> bool:
    return weight.shape[1] > 2 * _COLUMN_BLOCK_SIZE and weight.numel() > _MAX_CACHED_ELEMENTS


@torch.no_grad()
def _multiply_in_column_blocks(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Multiply by blocks of columns: MKL's throughput can halve on a result as wide as a vocabulary."""
    result = rows.new_empty(len(rows), weight.shape[1])
    for start in range(0, weight.shape[1], _COLUMN_BLOCK_SIZE):
        columns = slice(start, start + _COLUMN_BLOCK_SIZE)
        if bias is None:
            torch.mm(rows, weight[:, columns], out=result[:, columns])
        else:
            torch.addmm(bias[..., columns], rows, weight[:, columns], out=result[:, columns])
    return result


def _get_grid_step(size: int) -> int:
    """Return the multiple to which `size` is rounded: 4 grid points per doubling, and 16 from 256 on."""
    return max(4, 1 << size.bit_length() >> (3 if size < 256 else 5))


def _multiply_with_onednn(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if not weight.T.is_contiguous():
        weight = weight.contiguous()  # Any other layout would select a slow reference kernel.
    bias = None if bias is None else bias.detach().flatten()
    return torch.ops.mkldnn._linear_pointwise.default(rows.detach(), weight.detach().T, bias, "none", [], "")
