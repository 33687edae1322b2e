"""What the clustering tools share: finding the points, and writing the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data
from .._normalize.cohort import training_inputs
from .._normalize.inputs import Inputs
from .._normalize.scaler import Scaler
from .._normalize.scaler_store import KEY as NORMALIZE
from .._normalize.screening import bad_samples
from .._utils.arguments import Names, as_list
from .._utils.arrays import Array
from .._utils.errors import examples

FEATURES = "X"
Restriction = tuple[str, str | Sequence[str]]

_COLUMNS = ("confidence", "consensus", "reason")
_MATRICES = ("by_k", "resamples", "gaps", "probabilities")


@dataclass(frozen=True)
class Points:
    """The patients to cluster, sorted by name, and where each view of them came from."""

    patients: pd.Index
    views: list[Array]
    reps: list[str]
    mods: list[str]
    reasons: pd.Series  # why each other patient is left out

    def sources(self, key: str) -> _data.Sources:
        """Name what the labels under `key` depend on."""
        if self.reps == [FEATURES]:
            return _data.Sources(groupby=key, results=[(mod, NORMALIZE) for mod in self.mods])
        return _data.Sources(groupby=key, reps=self.reps)


def check_slots(mdata: Data, key: str) -> None:
    """Refuse, before any work, slots that are not ours to write."""
    _data.modalities(mdata)
    _data.check_key(mdata, key)
    _data.check_writable(mdata, [key, *(f"{key}_{name}" for name in _COLUMNS)])
    _data.check_writable(mdata, [f"{key}_{name}" for name in _MATRICES], "obsm")


def restricted(mdata: Data, restrict_to: Restriction | None) -> pd.Index:
    """Return the patients in the named groups of a column; everyone for None."""
    if restrict_to is None:
        return _data.patients(mdata)
    if isinstance(restrict_to, str) or len(restrict_to) != 2:
        raise ValueError("restrict_to takes a column and its groups: ('cancer_type', ['GBM']).")
    name, wanted = restrict_to
    labels = _data.groups(mdata, name)
    wanted = [_data.group_name(group) for group in np.atleast_1d(wanted).tolist()]
    if unknown := [group for group in wanted if group not in labels.cat.categories]:
        raise ValueError(
            f"obs[{name!r}] has no group {examples(unknown)}; "
            f"it has {examples(labels.cat.categories, 20)}."
        )
    return labels.index[labels.isin(wanted)]


def read_points(
    mdata: Data,
    use_rep: Names | None,
    mods: Names | None,
    restrict_to: Restriction | None,
    normalized: tuple[Mapping[str, Scaler], Inputs] | None = None,
) -> Points:
    """Read one or several embeddings, or the normalised features of `mods` side by side."""
    wanted = restricted(mdata, restrict_to)
    if use_rep is None:
        use_rep = FEATURES if mods is not None else _data.resolve_rep(mdata, None)
    reps = sorted(as_list(use_rep))
    if reps == [FEATURES]:
        inputs = (normalized or training_inputs(mdata, mods))[1]
        frames, used = (
            [pd.DataFrame(side_by_side(inputs), inputs.patients)],
            list(inputs.modalities),
        )
    elif mods is not None or not reps:
        raise ValueError(
            "Pass either use_rep= embeddings, or mods= to cluster normalised features."
        )
    else:
        frames = [_data.read_embedding(mdata, rep) for rep in reps]
        used = _trained_mods(mdata, reps)
    patients = wanted
    for frame in frames:
        patients = patients[patients.isin(frame.index)]
    views = [frame.loc[patients].to_numpy() for frame in frames]
    if any(not len(view) or (view == view[0]).all() for view in views):
        raise ValueError(
            f"The patients do not differ in {examples(reps)}: there is nothing to cluster."
        )
    reasons = pd.Series("not embedded: lacks an assay that is needed", _data.patients(mdata))
    for mod in used:
        reasons[reasons.index.isin(bad_samples(mdata, mod))] = "left out by quality control"
    reasons[~reasons.index.isin(wanted)] = "outside restrict_to"
    return Points(patients, views, reps, used, reasons.drop(patients))


def _trained_mods(mdata: Data, reps: Sequence[str]) -> list[str]:
    """List the modalities behind embeddings of ours, or all of them for someone else's."""
    ours = _data.embeddings(mdata)
    present = list(_data.modalities(mdata))
    if any(rep not in ours for rep in reps):
        return present
    trained = {mod for rep in reps for mod in _data.load_training(mdata, rep).params["mods"]}
    return [mod for mod in present if mod in trained] or present


def side_by_side(inputs: Inputs) -> Array:
    """Join the modalities' values; a patient who lacks one is given its mean."""
    parts = []
    for assay in inputs.modalities.values():
        part = assay.values
        if len(part) < len(inputs.patients):
            part = np.tile(assay.values.mean(axis=0), (len(inputs.patients), 1))
            part[assay.rows] = assay.values
        parts.append(part)
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def as_labels(labels: Array, patients: pd.Index) -> pd.Series:
    """Name clusters "1", "2", ... from labels that start at 0."""
    names = pd.Index([str(number + 1) for number in range(int(labels.max()) + 1)], dtype=object)
    return pd.Series(pd.Categorical.from_codes(labels, names), patients)


def write_clusters(
    mdata: Data,
    key: str,
    points: Points,
    labels: Array,
    k: int,
    columns: Mapping[str, Array] | None = None,
) -> None:
    """Write the labels, and clear whatever described the earlier ones under this key."""
    if labels.max() + 1 < k:
        raise ValueError(
            f"The patients fall on too few different points for {k} clusters. Ask for at most "
            f"{labels.max() + 1}."
        )
    written = {name: pd.Series(values, points.patients) for name, values in (columns or {}).items()}
    if len(points.reasons):
        written["reason"] = points.reasons
    _data.write_labels(mdata, key, as_labels(labels, points.patients))
    _data.write_obs(mdata, {f"{key}_{name}": written.get(name) for name in _COLUMNS})
    for name in _MATRICES:
        _data.write_obsm(mdata, f"{key}_{name}", None)
