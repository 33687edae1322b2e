"""Learners of one tied layer with sigmoid hidden units: denoising, and RBM."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .loop import Learner, StageSettings, TrainingData
from .settings import NetworkSettings
from .stack import Layer
from .units import BACKWARD, loss_and_error, total


class LayerLearner(Learner):
    """Holds one layer's parameters and reads its batches."""

    def __init__(
        self,
        name: str,
        members: Sequence[StageSettings],
        settings: NetworkSettings,
        layer: Layer,
        data: TrainingData,
    ) -> None:
        super().__init__(name, members, settings, layer.weight)
        self.weight = self.learn(layer.weight, is_weight=True)
        self.hidden_bias = self.learn(layer.hidden_bias)
        self.visible_bias = self.learn(layer.visible_bias)
        self.visible = layer.visible
        self._data = data
        self.read = data.reader(self.running, self.weight.dtype)

    def keep(self, runs: list[int]) -> None:
        """Go on with some of the runs."""
        super().keep(runs)
        self.read = self._data.reader(self.running, self.weight.dtype)

    def encode(self, visible: Tensor) -> Tensor:
        """Return the hidden probabilities."""
        return self.weight.up(visible, self.hidden_bias.value).sigmoid_()

    def drive(self, hidden: Tensor) -> Tensor:
        """Return the input of the visible units."""
        return self.weight.down(hidden, self.visible_bias.value)


class Denoising(LayerLearner):
    """Reconstructs the input from a copy with entries set to zero (Vincent et al. 2008)."""

    def step(self, rows: Tensor, rate: Tensor) -> Tensor:
        """Take one gradient step."""
        clean = self.read(rows)
        noisy = self.noise.survivors(clean, self.corruption).mul_(clean)
        hidden = self.encode(noisy)
        loss, error = loss_and_error(self.drive(hidden), clean, self.visible)
        hidden_error = BACKWARD["sigmoid"](self.weight.up(error), hidden)
        scale = 1 / rows.shape[1]
        self.weight.descend_outer([(hidden_error, noisy), (hidden, error)], rate, scale)
        self.hidden_bias.descend(hidden_error.sum(1, keepdim=True), rate, scale)
        self.visible_bias.descend(error.sum(1, keepdim=True), rate, scale)
        return total(loss)


class Boltzmann(LayerLearner):
    """A restricted Boltzmann machine, by contrastive divergence (Hinton 2002; Tieleman 2008).

    Linear visible units are Gaussian with unit variance. The loss that is reported, not descended,
    is the squared error of a reconstruction from sampled hidden units.
    """

    _chains: Tensor | None = None  # the hidden units of the persistent chains

    def keep(self, runs: list[int]) -> None:
        """Go on with some of the runs."""
        super().keep(runs)
        if self._chains is not None:
            self._chains = self._chains[runs]

    def _chain_state(self) -> Tensor:
        if self._chains is not None:
            return self._chains
        count = min(self.settings.batch_size, self._data.values.shape[1])
        return torch.zeros_like(self.hidden_bias.value).repeat(1, count, 1)

    def _expect(self, hidden: Tensor) -> Tensor:
        drive = self.drive(hidden)
        return drive.sigmoid_() if self.visible == "sigmoid" else drive

    def _draw(self, mean: Tensor) -> Tensor:
        if self.visible == "sigmoid":
            return self.noise.sample(mean)
        # Only a chain that never restarts needs the Gaussian's noise to explore.
        return mean + self.noise.normal(mean) if self.settings.persistent else mean

    def step(self, rows: Tensor, rate: Tensor) -> Tensor:
        """Lower the free energy of the data and raise that of the model's own samples."""
        data = self.read(rows)
        data_hidden = self.encode(data)
        reconstruction = self._expect(self.noise.sample(data_hidden))
        start = self._expect(self._chain_state()) if self.settings.persistent else reconstruction
        model = self._draw(start)
        model_hidden = self.encode(model)
        for _ in range(self.settings.gibbs_steps - 1):
            model = self._draw(self._expect(self.noise.sample(model_hidden)))
            model_hidden = self.encode(model)
        if self.settings.persistent:
            self._chains = self.noise.sample(model_hidden)

        share = model.shape[1] / data.shape[1]  # a short batch weighs as much as all the chains
        scale = 1 / model.shape[1]
        phases = [(model_hidden, model), (data_hidden * -share, data)]
        self.weight.descend_outer(phases, rate, scale)
        for bias, negative, positive in (
            (self.hidden_bias, model_hidden, data_hidden),
            (self.visible_bias, model, data),
        ):
            gradient = negative.sum(1, True).sub_(positive.sum(1, True), alpha=share)
            bias.descend(gradient, rate, scale)
        return total(torch.sub(reconstruction, data).square_())
