"""Normalisation: each modality's scale, feature selection and fitted scaler."""
