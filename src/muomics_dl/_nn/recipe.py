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
    squash: bool
    variability_power: float
    redundancy_power: float
    axis_power: float
    start_gain: float
    ridge: float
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
    relative_steps: bool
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

    @property
    def starts_at_optimum(self) -> bool:
        """Whether the joint layers start in closed form: tanh layers right above the axes."""
        towers = self.tower_layers
        has_towers = any(towers.values()) if isinstance(towers, Mapping) else bool(towers)
        fits = self.activation == "tanh" and not has_towers
        return fits and self.start_gain > 0 and bool(self.joint_layers)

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
