"""A model that labels new patients."""

from .. import _data
from .._encode.encoder import Encoder
from .._predict.model import Model
from .._utils.seeds import Rng, resolve_seed
from ._network import check_encoder


def classifier(
    mdata: _data.Data, encoder: Encoder, *, groupby: str = "subtype", rng: Rng = 0
) -> Model:
    """Build a model that gives new patients the labels of a column. Nothing is written.

    The rule is the nearest group centre in the encoder's embedding. Where that does not return
    the labels, as with published subtypes, logistic regression bends it as far as they require.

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
    labels, colors = _data.groups(mdata, groupby), _data.group_colors(mdata, groupby)
    return Model.fit(encoder, encoder.inputs(mdata), labels, colors, seed=seed)


def check_model(model: object) -> None:
    """Refuse what is not a model."""
    if not isinstance(model, Model):
        raise TypeError(
            f"Expected a Model, not {type(model).__name__}. mu.tl.subtype returns one, "
            "mu.tl.classifier makes one from an encoder, and mu.io.read_model reads one."
        )
