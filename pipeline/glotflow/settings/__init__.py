"""Typed, immutable settings. The defaults are sized for real use and refer to no data files."""
