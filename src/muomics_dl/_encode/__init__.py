"""The encoder: its settings, its training and its file."""
