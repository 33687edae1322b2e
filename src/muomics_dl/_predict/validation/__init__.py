"""Testing whether a model's findings recur in a second cohort."""
