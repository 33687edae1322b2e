"""The deep belief network."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import _data
from .._encode.encoder import Encoder
from .._encode.settings import network_settings
from .._presets import Preset
from .._utils.arguments import Names
from .._utils.seeds import Rng
from ._network import train


def dbn(
    mdata: _data.Data,
    *,
    preset: Preset | None = None,
    mods: Names | None = None,
    tower_layers: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
    joint_layers: Sequence[int] | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    gibbs_steps: int | None = None,
    persistent: bool | None = None,
    tune_epochs: int | None = None,
    tune_learning_rate: float | None = None,
    device: str | None = None,
    rng: Rng = 0,
    key_added: str | None = None,
    **settings: Any,
) -> Encoder:
    """Embed the patients with a deep belief network: stacked RBMs, then tuning end to end.

    Visible units are Bernoulli for a modality that is scaled to lie between 0 and 1, and Gaussian
    otherwise. By default tuning hides whole assays, so a patient may lack some.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.pp.normalize` has run.
    preset
        ``"gu2019"``: that paper's stack as RBMs, by persistent contrastive divergence, after
        ``pp.normalize(preset="gu2019")``. ``"young2017"``: 1300-700-100 by CD-1, then unrolled and
        tuned, after :func:`~muomics_dl.pp.discretize` and :func:`~muomics_dl.pp.filter_bernoulli`.
        With a preset the embedding is the top layer. An argument given beside it wins.
    mods, tower_layers, joint_layers
        As in :func:`~muomics_dl.tl.sda`.
    epochs
        How many passes over the patients train each restricted Boltzmann machine (RBM). Raise it if
        the losses in :func:`~muomics_dl.pl.training` are still falling at the end.
    learning_rate
        The size of an RBM's gradient step. Lower it if a loss stops being finite.
    batch_size
        Patients in a step, and the number of persistent chains.
    gibbs_steps
        The length of a chain in each step of contrastive divergence. Longer chains give a less
        biased gradient, and take longer.
    persistent
        Carry the chains over from step to step, and do not restart them at the data. Use it with a
        small learning rate.
    tune_epochs
        How many passes then tune all layers together, as an autoencoder. Use 0 to keep the RBMs as
        they are.
    tune_learning_rate
        The size of a gradient step in that tuning.
    device, rng, key_added, **settings
        As in :func:`~muomics_dl.tl.sda`.

    Returns
    -------
    The trained encoder, whose ``transform(mdata, level=)`` reads any hidden layer. Writes
    ``obsm["X_dbn"]``, with NaN for a patient who has no usable assay, and ``uns["dbn"]``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> encoder = mu.tl.dbn(mdata, epochs=5, tune_epochs=5)
    >>> mdata.obsm["X_dbn"].shape
    (92, 12)
    """
    checked = network_settings(
        "dbn",
        preset,
        tower_layers=tower_layers,
        joint_layers=joint_layers,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        gibbs_steps=gibbs_steps,
        persistent=persistent,
        tune_epochs=tune_epochs,
        tune_learning_rate=tune_learning_rate,
        **settings,
    )
    return train(
        mdata, checked, preset=preset, mods=mods, device=device, rng=rng, key_added=key_added
    )
