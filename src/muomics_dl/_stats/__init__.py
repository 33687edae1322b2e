"""Numerical building blocks that several subjects share."""
