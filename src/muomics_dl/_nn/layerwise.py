"""Learners of one tied layer with sigmoid hidden units: denoising, and RBM."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .loop import Course, Learner, Schedule, Table
from .stack import Layer
from .units import UNITS, loss_and_error, total


class LayerLearner(Learner):
    """Holds one layer's parameters and reads its batches."""

    def __init__(
        self, name: str, courses: Sequence[Course], schedule: Schedule, layer: Layer, table: Table
    ) -> None:
        super().__init__(name, courses, schedule, layer.weight)
        self.weight = self.learn(layer.weight, is_weight=True)
        self.hidden_bias = self.learn(layer.hidden_bias)
        self.visible_bias = self.learn(layer.visible_bias)
        self.visible = layer.visible
        self._table = table
        self.read = table.reader(self.running, self.weight.dtype)

    def keep(self, runs: list[int]) -> None:
        """Go on with some of the runs."""
        super().keep(runs)
        self.read = self._table.reader(self.running, self.weight.dtype)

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
        hidden_error = UNITS["sigmoid"].backward(self.weight.up(error), hidden)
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

    def __init__(
        self,
        name: str,
        courses: Sequence[Course],
        schedule: Schedule,
        layer: Layer,
        table: Table,
        *,
        gibbs_steps: int,
        persistent: bool,
    ) -> None:
        super().__init__(name, courses, schedule, layer, table)
        self._gibbs_steps = gibbs_steps
        chains = min(schedule.batch_size, table.values.shape[1])
        self._chains = (
            layer.weight.new_zeros(len(self.running), chains, layer.size) if persistent else None
        )

    def keep(self, runs: list[int]) -> None:
        """Go on with some of the runs."""
        super().keep(runs)
        if self._chains is not None:
            self._chains = self._chains[runs]

    def _expect(self, hidden: Tensor) -> Tensor:
        drive = self.drive(hidden)
        return drive.sigmoid_() if self.visible == "sigmoid" else drive

    def _draw(self, mean: Tensor) -> Tensor:
        if self.visible == "sigmoid":
            return self.noise.sample(mean)
        # Only a chain that never restarts needs the Gaussian's noise to explore.
        return mean if self._chains is None else mean + self.noise.normal(mean)

    def step(self, rows: Tensor, rate: Tensor) -> Tensor:
        """Lower the free energy of the data and raise that of the model's own samples."""
        data = self.read(rows)
        evoked = self.encode(data)
        reconstruction = self._expect(self.noise.sample(evoked))
        dream = self._draw(reconstruction if self._chains is None else self._expect(self._chains))
        dreamt = self.encode(dream)
        for _ in range(self._gibbs_steps - 1):
            dream = self._draw(self._expect(self.noise.sample(dreamt)))
            dreamt = self.encode(dream)
        if self._chains is not None:
            self._chains = self.noise.sample(dreamt)

        share = dream.shape[1] / data.shape[1]  # a short batch weighs as much as all the chains
        scale = 1 / dream.shape[1]
        self.weight.descend_outer([(dreamt, dream), (evoked * -share, data)], rate, scale)
        for bias, model, seen in (
            (self.hidden_bias, dreamt, evoked),
            (self.visible_bias, dream, data),
        ):
            gradient = model.sum(1, keepdim=True).sub_(seen.sum(1, keepdim=True), alpha=share)
            bias.descend(gradient, rate, scale)
        return total(torch.sub(reconstruction, data).square_())
