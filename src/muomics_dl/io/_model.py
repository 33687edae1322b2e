"""Reading a saved model."""

from dataclasses import replace
from pathlib import Path

from .._encode.model_file import read_state
from .._utils.files import PathLike
from ..models import Encoder, Model


def read_model(path: PathLike) -> Model | Encoder:
    """Read what ``model.save`` or ``encoder.save`` wrote.

    The file holds only numbers and JSON, so reading it runs no code. It opens on the CPU, wherever
    it was trained.

    Parameters
    ----------
    path
        A safetensors file. One that is damaged, or from a newer version, raises a ValueError.

    Returns
    -------
    The model, or the encoder.

    Examples
    --------
    >>> import tempfile
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30})
    >>> mu.pp.normalize(mdata)
    >>> model = mu.tl.classifier(mdata, mu.tl.sda(mdata), groupby="true_subtype")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.safetensors")
    ...     mu.io.read_model(f"{folder}/model.safetensors").groups
    ['1', '2', '3']
    """
    metadata, arrays = read_state(path)
    if "groups" not in metadata:
        return Encoder.from_state(metadata, arrays)
    return replace(Model.from_state(metadata, arrays), file_name=Path(path).name)
