"""Series matrices from the Gene Expression Omnibus."""

from mudata import MuData

from ..._utils.files import PathLike
from .._assemble import assemble
from .._clinical.records import Clinical, read_given, read_records
from .._decisions import Reading
from .._settings import Samples, Settings, cohort_settings
from .._tables.cells import existing, open_sheet
from .formats import read_assay
from .geo_series import is_series_matrix, series_modality


def read_geo(
    path: PathLike,
    *,
    name: str | None = None,
    clinical: Clinical | None = None,
    samples: Samples | None = None,
    encoding: str | None = None,
    settings: Settings | None = None,
) -> MuData:
    """Read a GEO series matrix, with its samples' characteristics as clinical data.

    A sequencing series has no values in its matrix. Give its table of counts to
    :func:`read_cohort`, with the series matrix as ``clinical``.

    Parameters
    ----------
    path
        The file, such as ``GSE12345_series_matrix.txt.gz``.
    name
        The assay's name. By default it follows the series' type: ``"rna"``, ``"mirna"``,
        ``"methylation"``, ``"protein"`` or ``"cna"``, and ``"values"`` for a series of several.
    clinical
        Further clinical tables, which come before the characteristics.
    samples, encoding, settings
        As in :func:`read_cohort`.

    Returns
    -------
    A cohort of one assay, whose features are the platform's probes. ``obs`` has a column for each
    characteristic, and ``title``, ``source_name`` and ``platform``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.io.read_geo("GSE4412-GPL96_series_matrix.txt.gz")  # doctest: +SKIP
    """
    reading = Reading(cohort_settings(settings, None, samples=samples, encoding=encoding))
    path = existing(path)
    source = reading.file(path)
    with open_sheet(path, source) as sheet:
        if not is_series_matrix(sheet):
            raise ValueError(
                f"{path} is not a GEO series matrix: it has no line !Sample_geo_accession. "
                "mu.io.read_cohort reads plain tables."
            )
        mod = name or series_modality(sheet)
    tables = {mod: read_assay(path, source)}
    return assemble(tables, [*read_given(clinical, reading), read_records(path, source)], reading)
