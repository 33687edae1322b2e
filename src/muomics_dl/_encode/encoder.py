"""A trained network with the scaling that feeds it."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from .. import _data
from .._nn.readout import Readout
from .._nn.settings import NetworkSettings
from .._nn.stack import Cohort, Modality, Stack, Values, encode
from .._nn.state import stack_from_state, stack_state, under
from .._normalize.inputs import Inputs, normalized_inputs
from .._normalize.scaler import Scaler
from .._utils.arrays import BLOCK_VALUES, Array
from .._utils.errors import examples
from .._utils.files import PathLike
from .model_file import write_state
from .settings import as_arguments, network_settings

Level = int | str | None

# Settings that a file of format 1 lacks, at the values that train as its encoder did.
_BEFORE_FORMAT_2 = {"bimodality_power": 0, "weigh_modalities": False, "n_neighbours": 0}


def as_cohort(inputs: Inputs, scalers: Mapping[str, Scaler] | None = None) -> Cohort:
    """View normalised values as a network's input. Training needs their scalers too."""
    modalities = {mod: Modality(x.values, x.rows) for mod, x in inputs.modalities.items()}
    scales = {mod: x.fitted["scale"].to_numpy() for mod, x in (scalers or {}).items()}
    return Cohort(len(inputs.patients), modalities, scales)


def only_modalities(inputs: Inputs, mods: Iterable[str]) -> Inputs:
    """Keep some modalities, and the patients who have one of them."""
    return Inputs(inputs.patients, {mod: inputs.modalities[mod] for mod in mods}).with_modalities()


def pooled(members: Array) -> Array:
    """Average the members' embeddings."""
    return members.mean(axis=0, dtype=np.float64).astype(np.float32)


def _double(values: Array) -> Array:
    # Double precision keeps a patient's result the same in any company.
    return values.astype(np.float64) if values.dtype.kind == "f" else values


@dataclass(frozen=True, repr=False, eq=False)
class Encoder:
    """Maps patients to their embedding. ``tl.sda``, ``tl.dbn`` and ``tl.fine_tune`` return one.

    It holds no patient's data or id, and runs on the CPU without torch.

    Attributes
    ----------
    scalers
        Each modality's fitted normalisation.
    recipe
        The settings with which it was trained.
    stack
        The network's layers.
    readout
        What pools the members into the embedding; None where that is the top layer itself.
    """

    scalers: dict[str, Scaler]
    recipe: NetworkSettings
    stack: Stack
    readout: Readout | None

    def __repr__(self) -> str:
        towers = ", ".join(
            f"{mod} {'-'.join(map(str, [tower[0].weight.shape[2], *(x.size for x in tower)]))}"
            for mod, tower in self.stack.towers.items()
        )
        joint = "-".join(str(layer.size) for layer in self.stack.joint) or "none"
        return f"Encoder({self.recipe.model}; {towers}; joint {joint}; {self.n_members} members)"

    @property
    def n_members(self) -> int:
        """How many networks are pooled."""
        return self.stack.n_members

    @property
    def layers(self) -> pd.DataFrame:
        """Each layer's `name`, and its `inputs`, `units` and `activation`."""
        rows = [
            (f"{name} {depth}", layer.weight.shape[2], layer.size, layer.hidden)
            for name, layers in (*self.stack.towers.items(), ("joint", self.stack.joint))
            for depth, layer in enumerate(layers, 1)
        ]
        return pd.DataFrame(rows, columns=["name", "inputs", "units", "activation"])

    def transform(self, mdata: _data.Data, *, level: Level = None) -> pd.DataFrame:
        """Embed any cohort, or read a hidden layer for it. Nothing is written.

        Features are matched by name and scaled with the training cohort's values, so a patient's
        row does not depend on who else is there.

        Parameters
        ----------
        mdata
            Patients with any of the encoder's assays.
        level
            None for the embedding; ``"modality"`` for the tops of the towers, or a modality's name
            for that tower's; ``"joint"`` for the top layer. A number counts hidden layers from the
            input (1 is the first) or from the top (-1). Towers and members lie side by side.

        Returns
        -------
        A row for each patient, in the order of `obs`; NaN for one who has none of the assays. For
        an assay that a patient lacks, a tower's top holds its stand-in and lower layers NaN.
        """
        inputs = self.inputs(mdata)
        embedding = pd.DataFrame(self.embed(inputs, level=level), index=inputs.patients)
        everyone = _data.patients(mdata)
        is_current = everyone.equals(mdata.obs_names.sort_values())
        return embedding.reindex(mdata.obs_names if is_current else everyone)

    def inputs(self, mdata: _data.Data) -> Inputs:
        """Normalise a cohort as the training cohort was, refusing one with nothing in common."""
        inputs = normalized_inputs(mdata, self.scalers)
        if not len(inputs.patients):
            wanted = "; ".join(
                f"{mod!r} with {examples(scaler.features, 2)}"
                for mod, scaler in self.scalers.items()
            )
            raise ValueError(
                f"No patient has any of the encoder's features. It reads the modalities {wanted}. "
                "Rename the modalities or the features to match."
            )
        return inputs

    def select(self, inputs: Inputs) -> Inputs:
        """Keep the encoder's modalities, and the patients who have one of them."""
        return only_modalities(inputs, self.scalers)

    def embed(self, inputs: Inputs, *, level: Level = None) -> Array:
        """Do as `transform` does, from normalised values: (patients, units)."""
        if level is None:
            return pooled(self.embed_members(inputs))
        return np.hstack(tuple(self._read(inputs, self._up_to(level), Stack.top)))

    def embed_members(self, inputs: Inputs) -> Array:
        """Return each member's embedding, (members, patients, units); `embed` is their mean."""
        return self._read(inputs, self.stack, self.forward)

    def forward(self, stack: Stack, cohort: Cohort) -> Values:
        """Do as `embed_members` does; differentiably, if `stack` and the cohort hold tensors."""
        return self.from_tops(stack, stack.tower_tops(cohort), cohort.present([*stack.towers]))

    def tower_tops(self, inputs: Inputs) -> Array:
        """Return the towers' tops side by side in double precision, for `from_tops`."""
        stack = self.stack.map(_double)
        return np.hstack([stack.tower_tops(block) for block in self._blocks(inputs)])

    def from_tops(self, stack: Stack, tops: Values, present: Array) -> Values:
        """Do as `forward` does from the towers' tops, given who has which: (patients, towers)."""
        if self.readout is None:
            return encode(stack.joint, tops)
        return self.readout.by_member(stack, tops, present)

    def reconstruct(
        self, inputs: Inputs, *, joint: bool = True, dtype: DTypeLike = np.float32
    ) -> dict[str, Array]:
        """Decode the normalised features of every modality for every patient: the members' mean.

        From the joint top, an assay that a patient lacks is predicted from the others.
        """
        stack = self.stack.map(_double)
        blocks = [
            {mod: x.astype(dtype) for mod, x in stack.reconstruct(block, joint=joint).items()}
            for block in self._blocks(inputs)
        ]
        return {mod: np.concatenate([block[mod] for block in blocks]) for mod in self.scalers}

    def sources(self, names: Mapping[str, str]) -> _data.Sources:
        """Name the values that are read, given a cohort's name for each of the modalities."""
        layers = {mod: self.scalers[mod].settings.layer for mod in names if mod in self.scalers}
        layer = layers[min(layers)]
        return _data.Sources(mods=[names[x] for x in layers if layers[x] == layer], layer=layer)

    def _up_to(self, level: int | str) -> Stack:
        stack = self.stack
        tower_depth = max(map(len, stack.towers.values()))
        depth = tower_depth + len(stack.joint)
        if isinstance(level, Integral) and 0 < abs(int(level)) <= depth:
            height = int(level) % (depth + 1)
            return stack.truncated(height, max(0, height - tower_depth))
        if level in ("modality", "joint"):
            return stack if level == "joint" else stack.truncated(tower_depth, 0)
        if isinstance(level, str) and level in stack.towers:
            return Stack({level: stack.towers[level]}, [], stack.absent)
        raise ValueError(
            f"level={level!r} is not known; give 'modality', 'joint', one of "
            f"{examples(stack.towers, 20)}, or a layer from 1 to {depth} (-1 is the top)."
        )

    def _blocks(self, inputs: Inputs) -> Iterator[Cohort]:
        widest = max(max(layer.weight.shape[1:]) * len(layer.weight) for layer in self.stack.layers)
        for block in as_cohort(inputs).blocks(max(1, BLOCK_VALUES // widest)):
            yield block.map(_double)

    def _read(self, inputs: Inputs, stack: Stack, read: Callable[[Stack, Cohort], Array]) -> Array:
        stack = stack.map(_double)
        return np.hstack([read(stack, block).astype(np.float32) for block in self._blocks(inputs)])

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, which :func:`~muomics_dl.io.read_model` reads."""
        write_state(path, *self.state())

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds the encoder."""
        structure, arrays = stack_state(self.stack)
        if self.readout is not None:
            arrays |= {f"readout.{name}": values for name, values in vars(self.readout).items()}
        arrays = {name: values.copy() for name, values in arrays.items()}
        scalers = []
        for place, mod in enumerate(self.stack.towers):
            description, fitted = self.scalers[mod].state()
            scalers.append(description)
            arrays |= {f"scaler.{place}.{name}": values for name, values in fitted.items()}
        settings = json.loads(json.dumps(as_arguments(self.recipe)))
        metadata = {"model": self.recipe.model, "settings": settings, "scalers": scalers}
        return metadata | {"stack": structure}, arrays

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild an encoder from its `state`."""
        stack = stack_from_state(metadata["stack"], arrays)
        scalers = {
            mod: Scaler.from_state(metadata["scalers"][place], under(f"scaler.{place}.", arrays))
            for place, mod in enumerate(stack.towers)
        }
        settings = network_settings(metadata["model"], **_BEFORE_FORMAT_2 | metadata["settings"])
        readout = Readout(**under("readout.", arrays)) if settings.n_components else None
        return cls(scalers, settings, stack, readout)


def check_encoder(encoder: object) -> None:
    """Refuse what is not an encoder."""
    if not isinstance(encoder, Encoder):
        raise TypeError(
            f"Expected an Encoder, not {type(encoder).__name__}. Pass what mu.tl.sda or mu.tl.dbn "
            "returned; a model has one as model.encoder."
        )
