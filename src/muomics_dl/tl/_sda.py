"""The stacked denoising autoencoder."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .. import _data
from .._encode.encoder import Encoder
from .._encode.settings import network_settings
from .._utils.arguments import Names
from .._utils.seeds import Rng
from ._network import train


def sda(
    mdata: _data.Data,
    *,
    preset: Literal["gu2019"] | None = None,
    mods: Names | None = None,
    tower_layers: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
    joint_layers: Sequence[int] | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    corruption: float | None = None,
    modality_dropout: float | None = None,
    n_members: int | None = None,
    n_components: int | None = None,
    device: str | None = None,
    rng: Rng = 0,
    key_added: str | None = None,
    **settings: Any,
) -> Encoder:
    """Embed the patients with a multimodal stacked denoising autoencoder.

    By default each modality's first layer is set in closed form at its principal axes. The joint
    layers above start at the best linear denoiser, and learn to restore noisy codes and assays that
    were hidden, so every patient with at least one assay is embedded. Several members are trained,
    and the embedding is the leading principal scores of their mean reconstruction.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.pp.normalize` has run.
    preset
        ``"gu2019"``: tied sigmoid layers trained one by one, after
        ``pp.normalize(preset="gu2019")``. The embedding is the single top unit. An argument given
        beside a preset wins.
    mods
        The modalities to use; by default those normalised with the same preset, or else all that
        are normalised.
    tower_layers
        The sizes of each modality's trained layers, or a dictionary of them by modality.
    joint_layers
        The sizes of the layers above the towers.
    epochs, learning_rate, batch_size
        Of each stage of training.
    corruption
        The probability that an input is set to zero in a step.
    modality_dropout
        The probability that a whole assay is hidden in a step.
    n_members
        How many networks to train together and pool.
    n_components
        The embedding's dimensions; 0 for the top layer itself.
    device
        A torch device. By default CUDA if there is one.
    rng
        A seed or a generator.
    key_added
        The key in both `obsm` and `uns`.
    **settings
        Any other setting in the table of :doc:`/networks`, which also lists the defaults.

    Returns
    -------
    The trained encoder. Writes ``obsm["X_sda"]``, with NaN for a patient whom the normalisation
    left out; each member's own in ``obsm["X_sda_members"]``; and ``uns["sda"]``, which
    :func:`~muomics_dl.get.training` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> encoder = mu.tl.sda(mdata, n_components=8)
    >>> mdata.obsm["X_sda"].shape, encoder.transform(mdata).shape
    ((92, 8), (92, 8))
    """
    checked = network_settings(
        "sda",
        preset,
        tower_layers=tower_layers,
        joint_layers=joint_layers,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        corruption=corruption,
        modality_dropout=modality_dropout,
        n_members=n_members,
        n_components=n_components,
        **settings,
    )
    return train(
        mdata, checked, preset=preset, mods=mods, device=device, rng=rng, key_added=key_added
    )
