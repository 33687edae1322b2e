"""Negative-binomial tests for sequencing counts. Samples are rows and features are columns."""
