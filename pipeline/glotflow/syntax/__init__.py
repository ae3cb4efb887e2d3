"""Treebanks, silver parsing, and the RNNG with its baselines (Noji & Oseki 2021)."""
