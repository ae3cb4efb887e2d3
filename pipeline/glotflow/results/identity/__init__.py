"""Identifying results by content: what is up to date, what can be reused, and how a model is replaced."""
