"""The bundled cohort."""

from pathlib import Path

from mudata import MuData

from ..io import read_cohort

_KINDS = {
    "rna": "counts",
    "mirna": "counts",
    "cna": "copy_number",
    "protein": "continuous",
}


def acc() -> MuData:
    """Load 92 adrenocortical carcinomas from TCGA. The data comes with the package.

    ============= ======== ======== ==========================================
    modality      patients features values
    ============= ======== ======== ==========================================
    ``rna``       79       198      RSEM counts, upper-quartile normalised
    ``mirna``     80       471      read counts
    ``cna``       90       198      GISTIC calls, from -2 to 2
    ``protein``   46       33       RPPA
    ============= ======== ======== ==========================================

    The data is from the TCGA Research Network (Zheng et al. 2016, PMID 27165744), as
    selected for ``miniACC`` in Bioconductor's MultiAssayExperiment (Artistic-2.0).

    Returns
    -------
    The cohort. ``obs`` has ``os_days``, ``os_event``, ``age``, ``sex``, ``stage``, ``histology``,
    ``purity``, ``ploidy``, and three published classifications: ``subtype_coc`` (across assays),
    ``subtype_c1`` (expression) and ``subtype_cimp`` (methylation).

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mdata.n_obs, list(mdata.mod)
    (92, ['cna', 'mirna', 'protein', 'rna'])
    """
    mdata = read_cohort(Path(__file__).with_name("acc_tables"))
    for mod, kind in _KINDS.items():
        mdata.mod[mod].uns["kind"] = kind
    return mdata
