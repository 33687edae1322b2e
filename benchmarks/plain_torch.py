"""Both papers' networks as one would first write them: autograd and ``optim.SGD``.

This is the baseline of networks.py and search.py. It shares no code with the library.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class TiedLayer(nn.Module):
    def __init__(self, visible: int, hidden: int) -> None:
        super().__init__()
        bound = 4 * (6 / (visible + hidden)) ** 0.5
        self.weight = nn.Parameter(torch.empty(hidden, visible).uniform_(-bound, bound))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))
        self.visible_bias = nn.Parameter(torch.zeros(visible))

    def encode(self, visible: Tensor) -> Tensor:
        return torch.sigmoid(functional.linear(visible, self.weight, self.hidden_bias))

    def logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.weight.T, self.visible_bias)

    def free_energy(self, visible: Tensor) -> Tensor:
        drive = functional.linear(visible, self.weight, self.hidden_bias)
        return -visible @ self.visible_bias - functional.softplus(drive).sum(1)


Loss = Callable[[Tensor], Tensor]


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, target, reduction="sum") / len(
        target
    )


def denoising(layer: TiedLayer, corruption: float) -> Loss:
    def loss(batch: Tensor) -> Tensor:
        noisy = batch * (torch.rand_like(batch) >= corruption)
        return cross_entropy(layer.logits(layer.encode(noisy)), batch)

    return loss


def contrastive(layer: TiedLayer, gibbs_steps: int, chains: int | None) -> Loss:
    """Contrastive divergence, which is persistent if given a number of chains."""
    state = None if chains is None else layer.weight.new_zeros(chains, len(layer.weight))

    def loss(batch: Tensor) -> Tensor:
        with torch.no_grad():
            hidden = torch.bernoulli(layer.encode(batch)) if state is None else state
            for step in range(gibbs_steps):
                negative = torch.bernoulli(torch.sigmoid(layer.logits(hidden)))
                if state is not None or step < gibbs_steps - 1:
                    hidden = torch.bernoulli(layer.encode(negative))
            if state is not None:
                state.copy_(hidden)
        return layer.free_energy(batch).mean() - layer.free_energy(negative).mean()

    return loss


def descend(
    module: nn.Module, loss: Loss, values: Tensor, *, epochs: int, rate: float, batch_size: int
) -> None:
    optimizer = torch.optim.SGD(module.parameters(), lr=rate)
    for _ in range(epochs):
        for batch in values.split(batch_size):
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()


def layerwise(
    values: Tensor, sizes: Sequence[int], make_loss: Callable[[TiedLayer], Loss], **steps: float
) -> tuple[list[TiedLayer], Tensor]:
    """Train layers one by one; return them and the top code."""
    layers = []
    for size in sizes:
        layer = TiedLayer(values.shape[1], size).to(values.device)
        descend(layer, make_loss(layer), values, **steps)
        layers.append(layer)
        values = layer.encode(values).detach()
    return layers, values


def gu2019(
    modalities: Sequence[Tensor], make_loss: Callable[[TiedLayer], Loss], **steps: float
) -> tuple[list[list[TiedLayer]], list[TiedLayer]]:
    """Train a tower an assay, then the joint layers."""
    trained = [
        layerwise(values, (500, 50) if values.shape[1] > 2000 else (50,), make_loss, **steps)
        for values in modalities
    ]
    towers, tops = zip(*trained, strict=True)
    return list(towers), layerwise(torch.cat(tops, 1), (50, 10, 1), make_loss, **steps)[0]


def unrolled(layers: Sequence[TiedLayer], values: Tensor, **steps: float) -> None:
    """Untie the layers and tune them end to end."""

    def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
        module = nn.Linear(weight.shape[1], len(weight), device="meta")
        module.weight = nn.Parameter(weight.detach().clone(memory_format=torch.contiguous_format))
        module.bias = nn.Parameter(bias.detach().clone())
        return module

    halves = [linear(layer.weight, layer.hidden_bias) for layer in layers]
    halves += [linear(layer.weight.T, layer.visible_bias) for layer in reversed(layers)]
    network = nn.Sequential(*[part for half in halves for part in (half, nn.Sigmoid())][:-1])
    descend(network, lambda batch: cross_entropy(network(batch), batch), values, **steps)
