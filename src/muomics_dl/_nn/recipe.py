"""Everything that decides how a stack is built and trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

WIDE_MODALITY = 2000


@dataclass(frozen=True)
class Recipe:
    """The settings of ``tl.sda`` and ``tl.dbn``, which describe them."""

    model: str
    n_axes: int
    axis_power: float
    wide_layer: int
    tower_layers: Sequence[int] | Mapping[str, Sequence[int]]
    joint_layers: Sequence[int]
    activation: str
    visible: str
    layerwise: bool
    epochs: int
    learning_rate: float
    tune_epochs: int
    tune_learning_rate: float
    batch_size: int
    epoch_size: int
    optimizer: str
    shuffle: bool
    patience: int
    min_epochs: int
    corruption: float
    modality_dropout: float
    gibbs_steps: int
    persistent: bool
    n_members: int
    n_components: int
    precision: str

    def tower_sizes(self, mod: str, n_features: int) -> list[int]:
        """Return the sizes of a modality's trained layers."""
        if isinstance(self.tower_layers, Mapping):
            return list(self.tower_layers[mod])
        is_wide = self.wide_layer > 0 and n_features > WIDE_MODALITY
        return [self.wide_layer] * is_wide + list(self.tower_layers)

    def common(self) -> "Recipe":
        """Blank the settings in which members that train together may differ."""
        return replace(
            self, epochs=0, learning_rate=0, tune_epochs=0, tune_learning_rate=0, corruption=0
        )


class Member(NamedTuple):
    """One network: its settings, its seed, and which of the cohorts it trains on."""

    recipe: Recipe
    seed: int
    fold: int = 0
