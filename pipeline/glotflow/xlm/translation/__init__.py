"""Unsupervised and supervised machine translation with a pretrained encoder and decoder."""
