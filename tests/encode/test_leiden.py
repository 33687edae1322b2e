"""Leiden among the methods of tl.compare."""

import pytest

import muomics_dl as mu
from muomics_dl.tl import _methods

ARGUMENTS = {"groupby": "true_subtype", "methods": "leiden", "n_resamples": 0}


def test_leiden_finds_the_planted_subtypes(normalized):
    pytest.importorskip("igraph")
    mu.tl.compare(normalized, **ARGUMENTS)
    assert mu.get.compare(normalized).set_index("method").loc["leiden", "ari_true_subtype"] > 0.9


def test_leiden_names_the_extra_that_it_needs(normalized, monkeypatch):
    monkeypatch.setattr(_methods, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"muomics-dl\[leiden\]"):
        mu.tl.compare(normalized, **ARGUMENTS)
