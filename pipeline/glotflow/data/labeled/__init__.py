"""Labeled task data: reading, splitting and storage."""
