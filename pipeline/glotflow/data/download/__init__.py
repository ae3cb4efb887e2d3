"""Downloading files, datasets and models."""
