"""Subword vocabularies and tokenized corpora."""
