"""LASER: sentence embeddings learned through translation (Artetxe & Schwenk 2019)."""
