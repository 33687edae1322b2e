"""Checking each sample before clustering."""

from collections.abc import Iterable

from .. import _data
from .._data._patients import picked
from .._normalize.cohort import check_quality
from .._utils.arguments import Names


def qc(
    mdata: _data.Data,
    *,
    mods: Names | None = None,
    keep: bool | str | Iterable[str | bool] | None = None,
) -> None:
    """Measure each sample in each assay, and flag those that should not be trusted.

    It finds failed samples, outliers, near-identical patients, samples swapped between assays,
    and a recorded sex that the values contradict. Failed samples and outliers then shape no
    subtype and no marker, and near-identical patients count once. Nothing is deleted.
    :func:`~muomics_dl.tl.subtype` runs it for you; call it to look first, or to use `keep`.

    Parameters
    ----------
    mdata
        The cohort. A modality that :func:`~muomics_dl.pp.normalize` has not seen is normalised
        with the defaults.
    mods
        The modalities to check; all by default.
    keep
        Patients who stay in use whatever their flags: their names, a boolean mask, or a boolean
        ``obs`` column. ``True`` keeps everyone and ``False`` no one. The choice is remembered, so
        :func:`~muomics_dl.tl.subtype` follows it.

    Returns
    -------
    Nothing. Writes each modality's ``obsm["sample_qc"]``, and ``uns["sample_qc"]``;
    :func:`muomics_dl.get.qc` reads them.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200}, missing=0)
    >>> mdata["rna"].X[0] //= 500
    >>> mu.pp.qc(mdata)
    >>> mu.get.qc(mdata, table="flags")["flag"].tolist()
    ['failed']
    """
    everyone = _data.patients(mdata)
    if isinstance(keep, bool):
        kept = everyone if keep else everyone[:0]
    else:
        kept = None if keep is None else picked(mdata, "keep", keep)
    check_quality(mdata, mods, kept)
