"""Everything that decides how a stack is built and trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeAlias

ModelName: TypeAlias = Literal["sda", "dbn"]
LayerSizes: TypeAlias = Sequence[int]

WIDE_MODALITY = 2000


@dataclass(frozen=True)
class NetworkSettings:
    """The settings of ``tl.sda`` and ``tl.dbn``, with the defaults of the first.

    The manual's page on networks explains each.
    """

    model: ModelName = "sda"
    n_axes: int = 40
    squash: bool = True
    variability_power: float = 0.5
    bimodality_power: float = 1.0
    redundancy_power: float = 0.25
    axis_power: float = 0.5
    weigh_modalities: bool = True
    n_neighbours: int = 10
    neighbour_pull: float = 0.5
    start_gain: float = 0.6
    ridge: float = 8.0
    wide_layer: int = 0
    tower_layers: LayerSizes | Mapping[str, LayerSizes] = ()
    joint_layers: LayerSizes = (64, 32)
    activation: Literal["sigmoid", "tanh"] = "tanh"
    visible: Literal["auto", "bernoulli", "gaussian"] = "auto"
    layerwise: bool = False
    epochs: int = 16
    learning_rate: float = 0.015
    tune_epochs: int = 0
    tune_learning_rate: float = 0.001
    batch_size: int = 512
    epoch_size: int = 512
    optimizer: Literal["adam", "sgd"] = "adam"
    relative_steps: bool = True
    shuffle: bool = True
    patience: int = 0
    min_epochs: int = 0
    corruption: float = 0.0
    modality_dropout: float = 0.4
    gibbs_steps: int = 1
    persistent: bool = False
    n_members: int = 4
    n_components: int = 14
    precision: Literal["auto", "float32"] = "auto"

    @property
    def towers(self) -> list[LayerSizes]:
        """The sizes in `tower_layers`: one entry a modality, or one for all."""
        layers = self.tower_layers
        return list(layers.values()) if isinstance(layers, Mapping) else [layers]

    @property
    def starts_at_optimum(self) -> bool:
        """Whether the joint layers start in closed form: tanh layers right above the axes."""
        fits = self.activation == "tanh" and not any(self.towers)
        return fits and self.start_gain > 0 and bool(self.joint_layers)

    def tower_sizes(self, mod: str, n_features: int) -> list[int]:
        """Return the sizes of a modality's trained layers."""
        if isinstance(self.tower_layers, Mapping):
            return list(self.tower_layers[mod])
        is_wide = self.wide_layer > 0 and n_features > WIDE_MODALITY
        return [self.wide_layer] * is_wide + list(self.tower_layers)

    def common(self) -> Self:
        """Blank the settings in which members that train together may differ."""
        return replace(
            self, epochs=0, learning_rate=0, tune_epochs=0, tune_learning_rate=0, corruption=0
        )


class Member(NamedTuple):
    """One network: its settings, its seed, the cohort it trains on, and its number in a pool."""

    settings: NetworkSettings
    seed: int
    fold: int = 0
    number: int = 0
