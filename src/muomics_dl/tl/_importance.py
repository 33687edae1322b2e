"""Which modalities and features drive each subtype."""

from .. import _data
from .._predict.attribution import importance_tables
from .._predict.model import Model, check_model
from .._predict.prediction import PredictionSettings
from .._predict.routing import network_inputs
from .._predict.views import only
from .._utils.seeds import Rng, resolve_seed, stream

_MOST_PATIENTS = 4000


def importance(
    mdata: _data.Data, model: Model, *, rng: Rng = 0, key_added: str = "importance"
) -> None:
    r"""Measure each modality's and each feature's share in each subtype.

    A subtype's *lead* is how much higher the model scores it in its own patients than in the
    others. Integrated gradients split that lead among the features, through the whole network:

    .. math:: a_j(x) = (x_j - b_j) \int_0^1 \partial_j s(b + t (x - b)) \, dt

    where :math:`s` is the subtype's score, :math:`x` what the first layer reads and :math:`b`
    a patient with every feature missing. A
    feature's share is its mean :math:`a_j` in the subtype less that outside, over the lead, so a
    subtype's shares add up to 1. They describe the model, and are no test.

    Parameters
    ----------
    mdata
        The training cohort, or any other. The model labels it, with its own names.
    model
        What ``tl.subtype``, ``tl.classifier`` or ``io.read_model`` returned.
    rng
        Seed of the sample that stands for a cohort of over 4,000 patients.
    key_added
        The key in `uns`.

    Returns
    -------
    Nothing. Writes ``uns["importance"]``, which :func:`~muomics_dl.get.importance` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30})
    >>> mu.pp.normalize(mdata)
    >>> model = mu.tl.classifier(mdata, mu.tl.sda(mdata), groupby="true_subtype")
    >>> mu.tl.importance(mdata, model)
    >>> mu.get.importance(mdata).groupby("group")["share"].sum().round(6).tolist()
    [1.0, 1.0, 1.0]
    """
    check_model(model)
    seed = resolve_seed(rng)
    _data.modalities(mdata)
    _data.check_key(mdata, key_added)
    network = model.required_network
    data, names = model.match(mdata)
    inputs = network_inputs(data, network, list(names))
    inputs = only(inputs, network.is_covered(inputs, PredictionSettings()))
    if (network.scale_distances(inputs) > 1).sum() > inputs.present.sum() / 2:
        raise ValueError(
            "These values are not on the training scale, so the network cannot read them. Pass the "
            "training cohort; mu.tl.signature lists the markers that label other platforms."
        )
    used = stream(seed, "importance").permutation(len(inputs.patients)) < _MOST_PATIENTS
    _data.store(
        mdata,
        key_added,
        tool="importance",
        params={"seed": seed},
        sources=model.encoder.sources(names),
        tables=importance_tables(network, model.groups, inputs.restrict(used)),
        values={"n_patients": int(used.sum())},
    )
