"""Clustering points: k-means, consensus, the choice of k, and the verdict."""
