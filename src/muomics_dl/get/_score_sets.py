"""The scores of ``tl.score_sets``."""

import pandas as pd

from .. import _data
from .._utils.errors import MissingStepError, examples


def score_sets(mdata: _data.Data, mod: str | None = None) -> pd.DataFrame:
    """Return the scores of :func:`muomics_dl.tl.score_sets`, with a row a patient.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality that was scored, or that of its scores; not needed if there is one result.

    Returns
    -------
    The patients who have the assay, sorted by name, by the gene sets.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> scores = mu.tl.score_sets(mdata, "rna", gene_sets={"ten": mdata["rna"].var_names[:10]})
    >>> mu.get.score_sets(mdata).shape
    (79, 1)
    """
    name = scores_modality(mdata, mod)
    _data.load(mdata, "score_sets", "score_sets", mod=name)
    matrix = _data.matrix(mdata, name)
    return pd.DataFrame(
        matrix.read(dtype=float), matrix.patients.rename("patient"), matrix.features
    )


def scores_modality(mdata: _data.Data, mod: str | None) -> str:
    """Name the modality that holds the scores of `mod`, which may be that name itself."""
    derived = _data.derived_modalities(mdata)
    names = [name for name, source in derived.items() if mod in (None, name, source)]
    if not names:
        raise MissingStepError(
            f"There are no scores. Run mu.tl.score_sets(mdata, {mod or 'rna'!r}, gene_sets=) first."
        )
    if len(names) > 1:
        raise ValueError(f"There are several sets of scores; name one of {examples(names)}.")
    return names[0]
