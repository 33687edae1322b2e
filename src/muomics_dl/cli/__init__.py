"""The ``muomics-dl`` command."""

from ._main import main

__all__ = ["main"]
