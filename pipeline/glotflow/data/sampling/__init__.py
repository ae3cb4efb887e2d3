"""Batch samplers that depend only on a seed and a batch index."""
