"""File names that several layers refer to."""

# Records the type and the settings of the model in a directory.
METADATA_FILE = "glotflow.json"

# Per-item results are stored beside a score file, and are not declared outputs.
ITEMS_SUFFIX = ".items.parquet"
