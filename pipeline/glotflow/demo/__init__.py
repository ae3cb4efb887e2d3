"""Synthetic data for the offline demo, in the raw formats of the real datasets."""
