"""Finding groups: those that stand apart, the strata of what is left, and the verdict."""
