"""TCGA cohorts from UCSC Xena."""

from collections.abc import Iterable
from pathlib import Path

from mudata import MuData

from .._utils.arguments import as_list
from .._utils.errors import check_choice
from .._utils.files import PathLike
from .._utils.progress import log
from ..io import read_cohort
from ..io._tables.column_names import words
from ..io._tables.sample_ids import SAMPLE_CHOICES
from ._download import cached_path, fetch

_HUB = "https://tcga-xena-hub.s3.us-east-1.amazonaws.com/download"
_CODES = words(
    "ACC BLCA BRCA CESC CHOL COAD COADREAD DLBC ESCA GBM GBMLGG HNSC KICH KIRC KIRP LAML "
    "LGG LIHC LUAD LUNG LUSC MESO OV PAAD PCPG PRAD READ SARC SKCM STAD TGCT THCA THYM UCEC "
    "UCS UVM"
)
# The hub's tables of expression are logged, so they are not counts.
_TABLES = {
    "rna": ("HiSeqV2", "continuous"),
    "mirna": ("miRNA_HiSeq_gene", "continuous"),
    "protein": ("RPPA", "continuous"),
    "methylation": ("HumanMethylation450", "betas"),
    "cna": ("Gistic2_CopyNumber_Gistic2_all_thresholded.by_genes", "copy_number"),
}


def tcga(
    code: str,
    *,
    mods: str | Iterable[str] | None = None,
    samples: str = "primary",
    cache: PathLike | None = None,
    url: str = _HUB,
) -> MuData:
    """Download a TCGA cohort from UCSC Xena, or load it from the cache.

    The data is from the TCGA Research Network, and its survival from TCGA-CDR (Liu et al. 2018).
    The hub's own addresses are untried: this is tested against a local server only.

    Parameters
    ----------
    code
        The study, such as ``"KIRC"`` or ``"LGG"``.
    mods
        Any of ``"rna"``, ``"mirna"`` (both logged), ``"protein"``, ``"methylation"`` and ``"cna"``.
        By default all that the study has. Methylation is by far the largest.
    samples
        As in :func:`~muomics_dl.io.read_cohort`.
    cache
        The folder for downloads. By default ``muomics_dl`` in the user's cache folder.
    url
        The address of the hub, or of a mirror.

    Returns
    -------
    The cohort, as from :func:`~muomics_dl.io.read_cohort`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.tcga("KIRC", mods=["rna", "mirna", "protein"])  # doctest: +SKIP
    """
    code = str(code).upper().removeprefix("TCGA-")
    check_choice("code", code, _CODES)
    check_choice("samples", samples, SAMPLE_CHOICES)
    names = as_list(_TABLES if mods is None else mods)
    for mod in names or [""]:
        check_choice("mods", mod, _TABLES)

    def get(folder: str, name: str, optional: bool) -> Path | None:
        return _fetch_table(f"{url.rstrip('/')}/{folder}%2F{name}", name, cache, optional)

    study = f"TCGA.{code}.sampleMap"
    matrix = get(study, f"{code}_clinicalMatrix", optional=False)
    survival = get("survival", f"{code}_survival.txt", optional=True)
    paths = {mod: get(study, f"{_TABLES[mod][0]}.gz", optional=mods is None) for mod in names}
    if not any(paths.values()):
        raise FileNotFoundError(f"{url} has none of the assays of {code}.")
    mdata = read_cohort(
        {mod: path for mod, path in paths.items() if path},
        clinical=[path for path in (survival, matrix) if path],
        samples=samples,
    )
    for mod, adata in mdata.mod.items():
        adata.uns["kind"] = _TABLES[mod][1]
    return mdata


def _fetch_table(url: str, name: str, cache: PathLike | None, optional: bool) -> Path | None:
    """Fetch a table. That an optional one does not exist is cached too, for use offline."""
    marker = cached_path(url, f"{name}.absent", cache)
    if not (optional and marker.exists()):
        try:
            path = fetch(url, name, cache)
        except FileNotFoundError:
            if not optional:
                raise
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        else:
            marker.unlink(missing_ok=True)
            return path
    log.warning(f"The hub has no {name}, so it is left out. Delete {marker} to look again.")
    return None
