"""Clinical files: their records, survival and covariates."""
