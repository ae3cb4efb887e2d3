"""Faster equivalents of some layers of causal language models, for inference."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from glotflow.nn.matmul import Linear, should_use_onednn

_COLUMN_BLOCK_SIZE = 1_024


def replace_slow_layers(model: Any) -> None:
    """Replace the output layer of `model`, each `Conv1D` and each unfused GELU, in place.

    The weights of a `Conv1D` are transposed, so `model` must not be saved afterwards.
    """
    if type(output_layer := model.get_output_embeddings()) is Linear:
        output_layer.__class__ = _WideLinear
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is Conv1D:
                linear = Linear(len(layer.weight), len(layer.bias), device="meta")
                linear.weight, linear.bias = nn.Parameter(layer.weight.detach().T), layer.bias
                setattr(parent, name, linear)
            elif type(layer) is NewGELUActivation:
                setattr(parent, name, nn.GELU("tanh"))


class _WideLinear(Linear):
    """Computes contiguous blocks of columns, because MKL is slow on a result as wide as a vocabulary."""

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or should_use_onednn(input.reshape(-1, self.in_features), self.weight.T):
            return super().forward(input)
        output = input.new_empty(*input.shape[:-1], len(self.weight))
        for start in range(0, len(self.weight), _COLUMN_BLOCK_SIZE):
            columns = slice(start, start + _COLUMN_BLOCK_SIZE)
            bias = None if self.bias is None else self.bias[columns]
            output[..., columns] = functional.linear(input, self.weight[columns], bias)
        return output
