"""Checking every sample of a cohort, and storing what was found."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ... import _data
from ..._data import Data
from ..._utils.arrays import Array
from ..._utils.errors import examples
from ..._utils.progress import log
from ..inputs import Inputs
from ..provenance import checksums
from ..scaler import Scaler
from ..screening import KEY, sample_table
from . import likeness
from .flags import flag_table
from .geometry import Samples
from .measures import measure
from .sex import apparent_sex, recorded_sex
from .swaps import match_samples

LEAST_SAMPLES = 20  # to judge a sample by the others

_LEAST_FEATURES = 20
_DEFAULTS = {
    "likeness": np.nan,
    "fit": np.nan,
    "outlier": False,
    "duplicate_of": "",
    "mismatch": False,
    "fits_patient": "",
    "apparent_sex": "",
}
_WARNINGS = {
    "failed": "of the samples failed",
    "outlier": "of the samples stand apart from all others",
    "duplicate": "of the samples are near-identical to another patient's",
    "mismatch": "of the samples do not fit their patient's other assays, and may be swapped",
    "sex": "of the samples contradict the recorded sex",
}


def check_samples(
    data: Data,
    scalers: Mapping[str, Scaler],
    inputs: Inputs,
    sizes: Mapping[str, Array | None],
    keep: pd.Index | None = None,
) -> None:
    """Measure and flag the samples. Those of `keep`, or else those kept before, stay in use."""
    tables, points, pairs, sex = {}, {}, {}, recorded_sex(data)
    for mod, scaler in scalers.items():
        values, normalized = _data.matrix(data, mod, scaler.settings.layer), inputs.modalities[mod]
        table, is_discrete = measure(values, scaler, sizes[mod])
        table = tables[mod] = table.assign(**_DEFAULTS)
        good = inputs.patients[normalized.rows].isin(table.index[table["failure"] == ""])
        rows, block = (
            normalized.rows[good],
            normalized.values if good.all() else normalized.values[good],
        )
        names = inputs.patients[rows]
        if len(rows) < LEAST_SAMPLES:
            continue
        points[mod] = rows, Samples(block)
        if sex.count() and not is_discrete:
            table.loc[names, "apparent_sex"] = apparent_sex(
                values, scaler.settings, block, sex[names]
            )
        # Quiet genomes are alike, and very altered ones stand alone: that is their biology.
        if not is_discrete and block.shape[1] >= _LEAST_FEATURES:
            pairs[mod] = rows[_compare_samples(points[mod][1], table, names)]

    matches = match_samples(points, len(inputs.patients))
    for mod, match in matches.items():
        owners = np.where(match.owner >= 0, inputs.patients[match.owner], "")
        rows = points[mod][0]
        tables[mod].loc[inputs.patients[rows], "fit"] = match.fit[rows]
        wrong = np.flatnonzero(match.evidence > 0)
        tables[mod].loc[inputs.patients[wrong], "mismatch"] = True
        tables[mod].loc[inputs.patients[wrong], "fits_patient"] = owners[wrong]
    copy_sets = _copy_sets(inputs.patients, pairs, {mod: points[mod][0] for mod in pairs})
    summary = {
        "modality": list(tables),
        "compared": [mod in pairs for mod in tables],
        "separation": [matches[mod].separation if mod in matches else np.nan for mod in tables],
    }
    with _data.writing(data):
        for mod, table in tables.items():
            _write(data, mod, table.assign(copy_set=copy_sets), keep)
        _data.store(
            data,
            KEY,
            tool=KEY,
            params={"mods": list(tables)},
            tables={"modalities": pd.DataFrame(summary)},
            sources=_data.Sources(),  # each sample's row holds the checksum of its values
        )
    _warn(flag_table(data, list(tables)))


def _compare_samples(samples: Samples, table: pd.DataFrame, names: pd.Index) -> Array:
    """Note outliers and duplicates in a modality's table, and return the duplicates' pairs."""
    neighbours, distances = samples.nearest(likeness.N_NEIGHBOURS)
    table.loc[names, "likeness"], table.loc[names, "outlier"] = likeness.outliers(
        samples, distances
    )
    pairs = likeness.copies(samples, neighbours, distances)
    for first, second in (pairs.T[::-1], pairs[::-1].T):
        table.loc[names[first], "duplicate_of"] = names[second].to_numpy()
    return pairs


def _copy_sets(patients: pd.Index, pairs: dict[str, Array], rows: dict[str, Array]) -> pd.Series:
    """Give one number to patients who are duplicates in most of the assays that they share."""
    found = [np.unique(np.sort(x, axis=1), axis=0) for x in pairs.values()]
    linked, n_found = np.unique(
        np.vstack([*found, np.empty((0, 2), int)]), axis=0, return_counts=True
    )
    n_shared = sum(np.isin(linked, x).all(axis=1) for x in rows.values())
    linked = linked[n_found > n_shared / 2]
    members = np.unique(linked)
    first = patients[likeness.sets_of(linked, len(patients))[members]]
    numbers = pd.util.hash_array(first.to_numpy()) >> np.uint64(11)  # as many bits as a float holds
    return pd.Series(numbers, patients[members], dtype=np.float64)


def _write(data: Data, mod: str, table: pd.DataFrame, keep: pd.Index | None) -> None:
    if keep is None:
        before = sample_table(data, mod, current=False)
        keep = table.index[:0] if before is None else before.index[before["keep"]]
    adata = _data.modality(data, mod)
    table = table.assign(
        keep=table.index.isin(keep), checksum=pd.Series(checksums(adata), adata.obs_names)
    )
    _data.write_obsm(adata, KEY, table, as_frame=True)


def _warn(flags: pd.DataFrame) -> None:
    for flag, rows in flags.groupby("flag", sort=False):
        names = (rows["patient"] + " " + rows["modality"]).tolist()
        finding = _WARNINGS[str(flag)] + (", and are left out" if rows["left_out"].all() else "")
        log.warning("Quality control: %s %s: %s.", len(rows), finding, examples(names, 3))
