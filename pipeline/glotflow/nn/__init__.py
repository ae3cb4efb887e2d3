"""Tensor code that depends on no file format and no settings."""
