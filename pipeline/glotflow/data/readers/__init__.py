"""One reader for each input file format."""
