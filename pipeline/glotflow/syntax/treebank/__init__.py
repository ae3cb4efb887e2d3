"""Constituency trees: parsing, storage, word tokenization and EVALB scoring."""
