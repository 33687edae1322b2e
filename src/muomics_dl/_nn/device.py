"""Choosing where the gradient steps run. Everything else runs on the CPU."""

import torch

from .._utils.progress import log
from .noise import Noise

_DEVICE_ERRORS = (RuntimeError, AssertionError, ImportError, TypeError)


def _tried(device: str) -> str:
    """Run a product and a random draw on a device, and return its full name."""
    ones = torch.ones(1, 2, 2, device=device)
    Noise([0], "trial", ones.device).sample(torch.bmm(ones, ones)).sum().item()
    return str(ones.device)


def resolve_device(device: str | None) -> str:
    """Name the device to train on: the one asked for, or else CUDA if it works, or the CPU."""
    if device is None and not torch.cuda.is_available():
        return "cpu"
    try:
        # A card counts as available even if this build of torch has no kernels for it.
        return _tried("cuda" if device is None else device)
    except _DEVICE_ERRORS as error:
        cause = str(error).partition("\n")[0]
        if device is None:
            log.warning("Training on the CPU, because torch cannot use the GPU (%s).", cause)
            return "cpu"
        raise ValueError(
            f"device={device!r} cannot be used ({cause}). Pass device='cpu'."
        ) from error
