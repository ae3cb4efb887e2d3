"""Selection of source languages for cross-lingual transfer (Lim et al. 2024)."""
