"""Labelling new patients from stored aggregates, and testing whether groups recur."""
