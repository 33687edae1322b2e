"""Carrying an encoder to another cohort."""

from typing import Literal

from .. import _data
from .._encode import transfer
from .._encode.encoder import Encoder, check_encoder
from .._nn.device import resolve_device
from .._normalize.inputs import matching_modalities
from .._presets import apply_preset
from .._utils.arguments import Names
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed
from ._network import check_slots, without_copies, write


def fine_tune(
    mdata: _data.Data,
    encoder: Encoder,
    *,
    preset: Literal["gu2019"] | None = None,
    mods: Names | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    rng: Rng = 0,
    key_added: str | None = None,
) -> Encoder:
    """Train a copy of an encoder further, on another cohort.

    Use it for a cohort of about 50 patients, which is too small to train a network well by itself.
    Features are matched by name, and their scaling is fitted afresh. The features and the assays
    that the cohort lacks are dropped from the copy.

    Parameters
    ----------
    mdata
        The new cohort, which need not be normalised.
    encoder
        A trained encoder. It is left as it is.
    preset
        ``"gu2019"``: a learning rate of 0.0005.
    mods
        The modalities to keep; by default, all that the cohort shares with the encoder.
    epochs
        How many passes to make over the new cohort; by default, as in the encoder's last stage.
        Fewer keep more of what the encoder had learned.
    learning_rate
        The size of a gradient step; by default that of the last stage, or a twentieth of it for
        the papers' networks. Lower it if the loss stops being finite.
    batch_size
        How many patients enter each step; by default, as the encoder was trained.
    device, rng, key_added
        As in :func:`~muomics_dl.tl.sda`.

    Returns
    -------
    The new encoder. Writes ``obsm["X_fine_tune"]`` and ``uns["fine_tune"]``, in which
    ``get.training(mdata, table="overlap")`` says how many features matched.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> first, second = (mu.datasets.simulate(n_obs=60, n_vars={"rna": n}) for n in (200, 100))
    >>> mu.pp.normalize(first)
    >>> encoder = mu.tl.fine_tune(second, mu.tl.sda(first))
    >>> list(mu.get.training(second, table="overlap").columns)
    ['modality', 'n_features', 'n_matched', 'share']
    """
    check_encoder(encoder)
    given = apply_preset(
        preset, "fine_tune", {}, epochs=epochs, learning_rate=learning_rate, batch_size=batch_size
    )
    settings = transfer.further_settings(encoder, given)
    seed, device = resolve_seed(rng), resolve_device(device)
    check_slots(mdata, "fine_tune", key_added)
    scalers, inputs = transfer.refitted(mdata, encoder, mods)
    overlap = transfer.overlap(encoder, scalers)
    for mod, n_features, n_matched, share in overlap.itertuples(index=False):
        report = log.info if share >= 0.5 else log.warning
        report("%s: %d of the encoder's %d features are carried over", mod, n_matched, n_features)
    tuned, losses = transfer.train_further(
        encoder, scalers, without_copies(mdata, inputs), settings, seed=seed, device=device
    )
    write(
        mdata,
        tuned,
        inputs,
        tool="fine_tune",
        key_added=key_added,
        params={"model": settings.model, "preset": preset, "seed": seed, "device": device},
        sources=tuned.sources(matching_modalities(mdata, scalers)),
        tables={"losses": losses, "overlap": overlap},
    )
    return tuned
