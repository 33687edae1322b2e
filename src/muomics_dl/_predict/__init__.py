"""Labelling new patients: the model, its fitting, and its validation."""
