"""The networks that torch trains."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

SHALLOW_WIDTH = 110


class DenseNetwork(nn.Module):
    """Its tensors are named as `architectures.dense` reads them."""

    def __init__(self, inputs: int, hidden: Sequence[int], classes: int) -> None:
        super().__init__()
        layers = [nn.Linear(*sizes) for sizes in pairwise([inputs, *hidden, classes])]
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)
        self.layers = nn.ModuleList(layers)

    def forward(self, values: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            values = layer(torch.relu(values) if depth else values)
        return values
