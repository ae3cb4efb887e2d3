"""Evaluations that several papers share. They depend on model protocols, not on any paper's models."""
