"""The clustering step: build its settings once, then cluster and store."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import numpy as np
import pandas as pd

from .. import _data
from .._cluster.kmeans import best_kmeans, by_falling_size
from .._cluster.run import run_consensus
from .._cluster.settings import ConsensusSettings, KMeansSettings
from .._data import Data
from .._normalize.inputs import Inputs
from .._normalize.scaler import Scaler
from .._presets import Preset, apply_preset
from .._utils.arguments import Names
from .._utils.arrays import Array
from .._utils.errors import examples
from .._utils.progress import log, progress_bar
from .._utils.seeds import Rng, resolve_seed, stream
from ._clustering import (
    Points,
    Restriction,
    as_labels,
    check_slots,
    read_points,
    restricted,
    write_clusters,
)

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
    method.for_cohort(len(restricted(mdata, restrict_to)))
    return ClusterSettings(method, preset, restrict_to, key)


def cluster(
    mdata: Data,
    settings: ClusterSettings,
    *,
    use_rep: Names | None,
    mods: Names | None = None,
    normalized: tuple[Mapping[str, Scaler], Inputs] | None = None,
) -> None:
    """Cluster embeddings, or normalised features, and store the result.

    `normalized` is what `training_inputs` gives, for a caller who has it already.
    """
    points = read_points(mdata, use_rep, mods, settings.restrict_to, normalized)
    method = settings.method.for_cohort(len(points.patients))
    params = {**asdict(method), "use_rep": points.reps, "restrict_to": settings.restrict_to}
    with _data.writing(mdata):
        if isinstance(method, KMeansSettings):
            _kmeans(mdata, settings.key, points, method, params)
        else:
            _consensus(mdata, settings.key, points, method, params | {"preset": settings.preset})


def _kmeans(
    mdata: Data, key: str, points: Points, settings: KMeansSettings, params: dict[str, Any]
) -> None:
    rng = stream(settings.seed, "kmeans")
    labels = best_kmeans(np.hstack(points.views), settings.k, rng, settings.n_starts)
    write_clusters(mdata, key, points, by_falling_size(labels), settings.k)
    values = {"k": settings.k}
    _data.store(
        mdata, key, tool="kmeans", params=params, values=values, sources=points.sources(key)
    )


def _consensus(
    mdata: Data, key: str, points: Points, settings: ConsensusSettings, params: dict[str, Any]
) -> None:
    if settings.distance == "correlation" and min(view.shape[1] for view in points.views) < 3:
        raise ValueError("A correlation needs at least three dimensions; use distance='euclidean'.")
    with progress_bar("consensus", settings.resample_count * len(points.views), "resample") as bar:
        found = run_consensus(
            points.views, _members(mdata, points), _patterns(mdata, points), settings, bar.update
        )
    labels = found.labels_by_k.get(found.k, np.zeros(len(points.patients), int))
    columns = {"confidence": found.confidence, "consensus": found.patient_consensus}
    by_k = {str(k): as_labels(x, points.patients) for k, x in found.labels_by_k.items()}
    resamples = found.resamples.reshape(-1, len(points.patients)).T + np.int8(1)
    write_clusters(mdata, key, points, labels, found.k, columns)
    _data.write_obsm(mdata, f"{key}_by_k", pd.DataFrame(by_k), as_frame=True)
    _data.write_obsm(mdata, f"{key}_resamples", pd.DataFrame(resamples, points.patients))
    _data.store(
        mdata,
        key,
        tool="consensus",
        params=params,
        tables=found.tables,
        values={
            "k": found.k,
            "verdict": found.evidence.verdict(found.k) if found.k > 1 else "none",
            "suggested_k": found.evidence.suggested_k(),
            "n_outliers": int(found.outliers.sum()),
            "summary": found.evidence.summary(found.k),
        },
        sources=points.sources(key),
    )
    log.info(found.evidence.summary(found.k))


def _members(mdata: Data, points: Points) -> Array | None:
    if len(points.reps) > 1:
        return None
    embedding = pd.DataFrame(points.views[0], points.patients)
    return _data.read_members(mdata, points.reps[0], embedding)


def _patterns(mdata: Data, points: Points) -> Array:
    """Give each set of assays a number, and return each patient's."""
    present = [points.patients.isin(_data.patients(mdata, mod)) for mod in points.mods]
    return np.unique(np.column_stack(present), axis=0, return_inverse=True)[1].ravel()
