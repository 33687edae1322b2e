"""Calling expression aberrant or not, against normal tissue."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data, Matrix
from .._data._patients import picked
from .._normalize.aberrance import LEAST_NORMALS, departures
from .._normalize.sample_scale import SampleScale, fit_sample_scale
from .._normalize.scaler_fit import fit_scaler
from .._normalize.scaler_store import KEY, store_scaler
from .._normalize.settings import ScalerSettings
from .._normalize.value_scale import ValueScale, value_scale
from .._utils.arrays import Array, block_slices
from .._utils.errors import examples
from .._utils.progress import log

_ONE_TISSUE = "all"


def discretize(
    mdata: Data,
    mod: str | None = None,
    *,
    normals: str | Iterable[str | bool] | Data,
    tissue: str | None = None,
    cna: str | None = None,
    layer: str | None = None,
    tail: float = 0.001,
    min_sd: float = 0.2,
    fold_change: float = 3.0,
    cna_threshold: float = 0.3,
    key_added: str = "aberrant",
) -> None:
    """Mark each gene of each tumour as aberrant (1) or not (0), as Young et al. (2017) do.

    A value is aberrant if it lies in either tail of a Gaussian fitted to the normals of the same
    tissue. Counts are first turned into log2 counts per million with TMM, and unlogged values into
    log2; other values are taken to be on a log2 scale already.

    Parameters
    ----------
    mdata
        The tumours, with or without the normals.
    mod
        The expression modality. By default the only one besides `cna`, or else ``"rna"``.
    normals
        The normal samples within `mdata` (their names, a boolean mask or a boolean `obs` column),
        or a cohort of their own.
    tissue
        The `obs` column that pairs tumours with normals. By default, all are of one tissue.
    cna
        A copy-number modality, of GISTIC calls or log2 ratios. A change is set to 0 where copy
        number moved the same way. Tumours and genes that it lacks are left as they are.
    layer
        Read this layer of `mod` in place of ``X``.
    tail
        The probability in each tail.
    min_sd, fold_change
        Where the normals' sd is under `min_sd`, a change of over `fold_change` is aberrant.
    cna_threshold
        The least absolute value in `cna` that is a gain or a loss.
    key_added
        The layer to write.

    Returns
    -------
    Nothing. Writes the modality's ``layers["aberrant"]``, which is NaN for normals and where a
    value is missing. The layer becomes the modality's normalisation, in place of an earlier one.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=90, n_vars={"rna": 200})
    >>> mu.pp.discretize(mdata, normals=mdata.obs["true_subtype"] == "1")
    >>> mu.get.normalized(mdata, "rna").isin([0, 1]).all(axis=None).item()
    True
    """
    if not (0 < tail < 0.5 and min_sd >= 0 and fold_change >= 1 and cna_threshold > 0):
        raise ValueError(
            "tail must lie between 0 and 0.5, min_sd be at least 0, fold_change at least 1 and "
            "cna_threshold above 0."
        )
    mod = _expression_modality(mdata, mod, cna)
    _data.check_writable(_data.modality(mdata, mod), [key_added], "layers")
    _data.check_key(mdata, KEY, mod=mod)
    tumours = _data.matrix(mdata, mod, layer)
    tumour_scale = value_scale(mdata, mod, layer)
    if isinstance(normals, Data):
        controls, control_tissues = _data.matrix(normals, mod, layer), _tissues(normals, tissue)
        _check_comparable(
            tumours,
            controls,
            tumour_scale,
            value_scale(normals, _data.modality_name(normals, mod), layer),
        )
    else:
        names = picked(mdata, "normals", normals)
        controls, control_tissues = tumours.restrict(names), _tissues(mdata, tissue)
        tumours = tumours.restrict(tumours.patients.difference(names))
    pairs = _pairs(_tissues(mdata, tissue)[tumours.patients], control_tissues[controls.patients])
    copy_number = None if cna is None else _copy_number(mdata, cna, tumours)

    scale = _log_scale(controls, _data.kind_of(mdata, mod, layer), tumour_scale)
    read_tumours, read_controls = scale.reader(tumours), scale.reader(controls)
    in_controls = controls.features.get_indexer(tumours.features)
    states = np.empty(tumours.shape, np.float32)
    for genes in block_slices(
        len(tumours.features), len(tumours.patients) + len(controls.patients)
    ):
        values = read_tumours(genes, slice(None)).astype(np.float64)
        usual = read_controls(in_controls[genes], slice(None)).astype(np.float64)
        usual[:, in_controls[genes] < 0] = np.nan
        for rows, control_rows in pairs:
            values[rows] = departures(
                values[rows], usual[control_rows], tail=tail, min_sd=min_sd, fold_change=fold_change
            )
        if copy_number is not None:
            dosage = _aligned(copy_number, tumours.patients, tumours.features[genes])
            values[values * dosage >= np.float32(cna_threshold)] = 0
        states[:, genes] = np.abs(values)

    with _data.writing(mdata):
        frame = pd.DataFrame(states, tumours.patients, tumours.features)
        _data.write_layer(mdata, mod, key_added, frame)
        select_states(mdata, mod, key_added, pd.Series([], dtype=object))
    log.info("%s: %.1f%% of the tumours' values are aberrant", mod, 100 * np.nanmean(states))


def select_states(mdata: Data, mod: str, layer: str | None, dropped: pd.Series) -> None:
    """Make 0/1 values a modality's normalisation, without the features given with a reason."""
    settings = ScalerSettings("binary", layer=layer, scale="none")
    fit = fit_scaler(_data.matrix(mdata, mod, layer), settings, exclude=dropped.index)
    fit.reasons.update(dropped)
    store_scaler(mdata, mod, fit, preset="young2017")


def _expression_modality(mdata: Data, mod: str | None, cna: str | None) -> str:
    others = [name for name in _data.modalities(mdata) if name != cna]
    if mod is None and (len(others) == 1 or "rna" in others):
        return others[0] if len(others) == 1 else "rna"
    return _data.modality_name(mdata, mod)


def _check_comparable(
    tumours: Matrix, controls: Matrix, scale: ValueScale, normal_scale: ValueScale
) -> None:
    if not controls.features.isin(tumours.features).any():
        raise ValueError(
            f"The normals' features ({examples(controls.features, 2)}) are not named as the "
            f"tumours' are ({examples(tumours.features, 2)})."
        )
    if len({(x.kind == "counts", x.form == "linear") for x in (scale, normal_scale)}) > 1:
        raise ValueError(
            "Tumours and normals are on different scales. Give both as counts, both as unlogged "
            "values or both as log2."
        )


def _tissues(data: Data, tissue: str | None) -> pd.Series:
    if tissue is None:
        return pd.Series(_ONE_TISSUE, index=_data.patients(data))
    return _data.groups(data, tissue).astype(object)


def _pairs(tumours: pd.Series, normals: pd.Series) -> list[tuple[Array, Array]]:
    """Return the rows of each tissue's tumours, and those of its normals."""
    if tumours.empty:
        raise ValueError("Every sample is marked as normal, so there is no tumour to compare.")
    if tumours.isna().any():
        raise ValueError(f"The tissue is missing for {examples(tumours.index[tumours.isna()])}.")
    counts = normals.value_counts().reindex(tumours.unique(), fill_value=0)
    if len(scarce := counts[counts < LEAST_NORMALS]):
        raise ValueError(
            f"Each tissue needs {LEAST_NORMALS} normals, and there are fewer for "
            f"{examples(scarce.index)}. Give normals the same tissue as the tumours that they "
            "control, or drop those tumours."
        )
    return [(np.flatnonzero(tumours == x), np.flatnonzero(normals == x)) for x in counts.index]


def _log_scale(controls: Matrix, kind: str, scale: ValueScale) -> SampleScale:
    is_counts = kind == "counts"
    settings = ScalerSettings(
        kind,
        library="tmm" if is_counts else None,
        log=is_counts or scale.form == "linear",
        zeros_missing=scale.zeros_missing,
    )
    return fit_sample_scale(controls, settings)


def _copy_number(mdata: Data, cna: str, tumours: Matrix) -> Matrix:
    _data.modalities(mdata, cna)
    values = _data.matrix(mdata, cna).restrict(tumours.patients)
    n_genes = int(values.features.isin(tumours.features).sum())
    if not (n_genes and len(values.patients)):
        raise ValueError(
            f"cna={cna!r} shares {n_genes} genes and {len(values.patients)} tumours with "
            f"{tumours.name!r}. Name both alike, or leave cna out."
        )
    gained = sum(np.count_nonzero(block >= 1) for _, block in values.column_blocks())
    if gained > 0.75 * np.prod(values.shape):
        raise ValueError(f"cna={cna!r} looks like numbers of copies; give log2(copies / 2).")
    log.info("%s: copy number covers %d genes and %d tumours", cna, n_genes, len(values.patients))
    return values


def _aligned(values: Matrix, patients: pd.Index, features: pd.Index) -> Array:
    columns = np.flatnonzero(values.features.isin(features))
    found = pd.DataFrame(values.read(columns), values.patients, values.features[columns])
    return found.reindex(index=patients, columns=features).to_numpy()
