"""Cross-validated search over a network's settings."""
