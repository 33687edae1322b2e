"""Moved to `_normalize.compared`."""

from importlib import import_module

read_compared = import_module("muomics_dl._normalize.compared").read_compared
