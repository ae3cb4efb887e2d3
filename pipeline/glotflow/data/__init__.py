"""Data preparation: downloads, readers, splits, tokenization and batch sampling."""
