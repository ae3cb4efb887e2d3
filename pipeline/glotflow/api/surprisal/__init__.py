"""Tables of word surprisals: their options, the passages that they score, and their rows."""
