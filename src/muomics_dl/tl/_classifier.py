"""A model that labels new patients."""

from .. import _data
from .._encode.encoder import Encoder, check_encoder
from .._normalize.screening import without_bad_samples
from .._predict.model import Model
from .._utils.seeds import Rng, resolve_seed


def classifier(
    mdata: _data.Data, encoder: Encoder, *, groupby: str = "subtype", rng: Rng = 0
) -> Model:
    """Build a model that gives new patients the labels of a column. Nothing is written.

    Use it for published subtypes, or for labels that you have edited; ``tl.subtype`` already
    returns a model of its own. The model reads the encoder's embedding for patients on the
    training scale, and carries a :func:`~muomics_dl.tl.signature` of each assay for the others.

    Parameters
    ----------
    mdata
        The cohort, usually the one on which the encoder was trained.
    encoder
        What ``tl.sda``, ``tl.dbn`` or ``tl.fine_tune`` returned.
    groupby
        Any column of labels. Patients without one do not shape the rule.
    rng
        Seed of the folds and samples that calibrate the probabilities.

    Returns
    -------
    The model, for :func:`~muomics_dl.tl.predict` and ``model.save``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30})
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.classifier(mdata, mu.tl.sda(mdata), groupby="true_subtype").groups
    ['1', '2', '3']
    """
    check_encoder(encoder)
    seed = resolve_seed(rng)
    labels, inputs = _data.groups(mdata, groupby), encoder.inputs(mdata)
    if set(inputs.modalities) <= set(_data.modalities(mdata)):
        inputs = without_bad_samples(mdata, inputs)
    return Model.fit(encoder, inputs, labels, data=mdata, seed=seed)
