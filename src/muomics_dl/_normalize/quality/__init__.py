"""Quality control: failed samples, outliers, duplicates, swaps and sex."""
