"""Scores, score records, provenance, and the content-based identity of results."""
