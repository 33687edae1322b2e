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

    Each assay is reduced to its weighted principal components, and counts by the structure that it
    holds; an assay of noise is left out. Layers above them learn to predict hidden assays from the
    others and to draw similar patients together. A patient may lack some of the assays.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.pp.normalize` has run.
    preset
        ``"gu2019"`` trains the network of Gu and Zhao (2019), whose embedding is a single unit. Run
        ``pp.normalize(preset="gu2019")`` first. An argument given beside a preset overrides it.
    mods
        The assays to use. By default, all that are normalised; with a preset, those normalised for
        it.
    tower_layers
        The sizes of trained layers to put above each assay, as a list or a dictionary of lists by
        assay. By default there are none. Give some to build a classic deep autoencoder.
    joint_layers
        The sizes of the layers that join the assays, ``[64, 32]`` by default. ``[]`` gives the
        control with no network.
    epochs
        How many passes training makes over the patients. Raise it if the loss in
        :func:`~muomics_dl.pl.training` is still falling at the end.
    learning_rate
        The size of a gradient step. Lower it if training stops because the loss is not finite.
    batch_size
        How many patients enter each step. Lower it if the device runs out of memory.
    corruption
        The probability that an input is set to zero in a step. Try 0.2 with `tower_layers`, so that
        they cannot simply copy their input.
    modality_dropout
        The probability that a whole assay is hidden in a step, 0.4 by default. Raise it if most
        patients have only one or two of the assays.
    n_members
        How many networks are trained and averaged. Raise it if two seeds give different embeddings.
    n_components
        The number of axes in the embedding, 14 by default. Raise it if you expect more than about a
        dozen groups. With 0 and one member, the embedding is the top layer itself.
    device
        Where to train, such as ``"cpu"`` or ``"cuda:1"``. By default, CUDA if it works.
    rng
        A seed or a generator.
    key_added
        The key in both `obsm` and `uns`. Give one to keep several embeddings side by side.
    **settings
        Any other of the :doc:`/network-settings`.

    Returns
    -------
    The trained encoder. Writes ``obsm["X_sda"]``, with NaN for a patient who has no usable
    assay; each member's embedding in ``obsm["X_sda_members"]``; and ``uns["sda"]``, which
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
