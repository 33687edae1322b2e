"""Signatures: classifiers that read only the order of one patient's values in one assay."""
