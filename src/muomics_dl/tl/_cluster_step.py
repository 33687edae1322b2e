"""The clustering step: build its settings once, then cluster and store."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import numpy as np
import pandas as pd

from .. import _data
from .._cluster.evidence import Cohort
from .._cluster.kmeans import best_kmeans, by_falling_size, centers_of, nearest
from .._cluster.profiles import ModalityValues
from .._cluster.run import Clustering, run_consensus
from .._cluster.settings import ConsensusSettings, KMeansSettings
from .._data import Data
from .._normalize.cohort import training_inputs
from .._normalize.inputs import Inputs
from .._normalize.scaler import Scaler
from .._normalize.screening import bad_samples, counted_once
from .._presets import Preset, apply_preset
from .._utils.arguments import Names
from .._utils.arrays import Array
from .._utils.errors import MissingStepError, StaleResultError, examples
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed, stream
from ._clustering import (
    FEATURES,
    Points,
    Restriction,
    as_labels,
    check_slots,
    read_points,
    restricted,
    write_clusters,
)

_Normalized = tuple[Mapping[str, Scaler], Inputs]
_INTERNAL = ("max_k", "seed")  # fields that no caller sets by name


@dataclass(frozen=True)
class ClusterSettings:
    """Who is clustered, how, and under which key the result goes."""

    method: ConsensusSettings | KMeansSettings
    preset: Preset | None
    restrict_to: Restriction | None
    key: str


def cluster_settings(
    mdata: Data,
    tool: Literal["consensus", "kmeans"],
    arguments: Mapping[str, Any],
    *,
    preset: Preset | None = None,
    key: str,
) -> ClusterSettings:
    """Check the arguments of ``tl.consensus`` or ``tl.kmeans``, and their slots, before any work.

    `arguments` may also hold ``restrict_to`` and ``rng``. A value of None means the default.
    """
    kind = ConsensusSettings if tool == "consensus" else KMeansSettings
    known = [field.name for field in fields(kind) if field.name not in _INTERNAL]
    known += ["restrict_to", "rng"]
    if unknown := [name for name in arguments if name not in known]:
        raise ValueError(
            f"{examples(unknown)} is no setting of mu.tl.{tool}; there are {examples(known, 20)}."
        )
    given = dict(arguments)
    restrict_to: Restriction | None = given.pop("restrict_to", None)
    rng: Rng = given.pop("rng", 0)
    if tool == "consensus":
        given = {n: x for n, x in apply_preset(preset, tool, {}, **given).items() if x is not None}
    if isinstance(given.get("k_range"), Iterator):  # it is read twice
        given["k_range"] = list(given["k_range"])
    check_slots(mdata, key)
    method = kind(**given, seed=resolve_seed(rng))
    method.check(len(restricted(mdata, restrict_to)))
    return ClusterSettings(method, preset, restrict_to, key)


def cluster(
    mdata: Data,
    settings: ClusterSettings,
    *,
    use_rep: Names | None,
    mods: Names | None = None,
    normalized: _Normalized | None = None,
) -> None:
    """Cluster embeddings, or normalised features, and store the result.

    `normalized` is what `training_inputs` gives, for a caller who has it already.
    """
    if normalized is None and (use_rep == FEATURES or (use_rep is None and mods is not None)):
        normalized = training_inputs(mdata, mods)
    points, method = (
        read_points(mdata, use_rep, mods, settings.restrict_to, normalized),
        settings.method,
    )
    params = {**asdict(method), "use_rep": points.reps, "restrict_to": settings.restrict_to}
    if isinstance(method, KMeansSettings):
        method.check(len(points.patients))
        with _data.writing(mdata):
            _kmeans(mdata, settings.key, points, method, params)
        return
    if method.distance == "correlation" and min(view.shape[1] for view in points.views) < 3:
        raise ValueError("A correlation needs at least three dimensions; use distance='euclidean'.")
    cohort = _cohort(mdata, points, normalized)
    method.check(int(cohort.counted.sum()))
    found = run_consensus(cohort, method)
    params |= {"preset": settings.preset, "n_resamples": method.resample_count}
    with _data.writing(mdata):
        _store(mdata, settings.key, points, found, params | {"k_range": list(found.labels_by_k)})
    log.info(found.values["summary"])


def _counted(mdata: Data, points: Points) -> tuple[Array, Array]:
    """Mark the patients who shape the clusters, and those who have only bad samples."""
    patients = points.patients
    present = [patients.isin(_data.patients(mdata, mod)) for mod in points.mods]
    is_bad = [patients.isin(bad_samples(mdata, mod)) for mod in points.mods]
    flagged = np.any(is_bad, axis=0) & np.equal(is_bad, present).all(axis=0)
    return patients.isin(counted_once(mdata, patients[~flagged])), flagged


def _kmeans(
    mdata: Data, key: str, points: Points, settings: KMeansSettings, params: dict[str, Any]
) -> None:
    rng = stream(settings.seed, "kmeans")
    values, (counted, _) = np.hstack(points.views), _counted(mdata, points)
    settings.check(int(counted.sum()))
    fitted = best_kmeans(values[counted], settings.k, rng, settings.n_starts)
    labels = nearest(values[None], centers_of(values[counted], fitted, settings.k)[None])[0]
    labels[counted] = fitted
    write_clusters(mdata, key, points, by_falling_size(labels), settings.k)
    stored = {"k": settings.k}
    _data.store(
        mdata, key, tool="kmeans", params=params, values=stored, sources=points.sources(key)
    )


def _store(
    mdata: Data, key: str, points: Points, found: Clustering, params: dict[str, Any]
) -> None:
    patients, sources = points.patients, points.sources(key)
    columns = {"confidence": found.confidence, "consensus": found.patient_consensus}
    by_k = {str(k): as_labels(labels, patients) for k, labels in found.labels_by_k.items()}
    resamples = found.resamples.reshape(-1, len(patients)).T + np.int8(1)
    write_clusters(mdata, key, points, found.labels, found.values["k"], columns)
    _data.write_obsm(mdata, f"{key}_by_k", pd.DataFrame(by_k), as_frame=True)
    _data.write_obsm(mdata, f"{key}_resamples", pd.DataFrame(resamples, patients))
    if len(found.positions):
        _data.write_obsm(mdata, f"{key}_gaps", pd.DataFrame(found.positions.T, patients))
    _data.store(
        mdata,
        key,
        tool="consensus",
        params=params,
        tables=found.tables,
        values=found.values,
        sources=sources,
    )


def _cohort(mdata: Data, points: Points, normalized: _Normalized | None) -> Cohort:
    """Gather what consensus needs beside the points."""
    patients, rep = points.patients, points.reps[0]
    members = None
    if len(points.reps) == 1:
        members = _data.read_members(mdata, rep, pd.DataFrame(points.views[0], patients))
    is_edited = len(points.reps) == 1 and members is None and f"{rep}_members" in mdata.obsm
    modalities = {} if is_edited else _modalities(mdata, points, normalized)
    present = [patients.isin(_data.patients(mdata, mod)) for mod in points.mods]
    patterns = np.unique(np.column_stack(present), axis=0, return_inverse=True)[1].ravel()
    return Cohort(points.views, members, modalities, patterns, *_counted(mdata, points))


def _modalities(
    mdata: Data, points: Points, normalized: _Normalized | None
) -> dict[str, ModalityValues]:
    """Read the normalised values behind the points, if the points are ours.

    A network draws neighbours together, so a gap in its embedding would be no evidence.
    """
    weights = {}
    if points.reps != [FEATURES]:
        if not set(points.reps) <= set(_data.embeddings(mdata)):
            return {}
        tables = _data.load_training(mdata, points.reps[0]).tables
        if "modalities" in tables:
            weights = tables["modalities"].set_index("modality")["weight"].to_dict()
        with suppress(MissingStepError, StaleResultError):
            normalized = normalized or training_inputs(mdata, points.mods)
    if normalized is None:
        return {}
    scalers, inputs = normalized
    inputs = inputs.restrict(inputs.patients.isin(points.patients))
    places = points.patients.get_indexer(inputs.patients)
    return {
        mod: ModalityValues(
            places[modality.rows],
            modality.values,
            scalers[mod].fitted["scale"].to_numpy(),
            weights.get(mod, 1.0),
        )
        for mod, modality in inputs.modalities.items()
        if mod in points.mods and len(modality.rows) > 1
    }
