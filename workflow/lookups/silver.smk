"""The directories of the gold and silver trees. A list is empty if the config lacks its section."""

TREEBANK_DIRECTORY = f"{RESULTS}/treebank"
TREE_DIRECTORIES = {
    "treebank": [TREEBANK_DIRECTORY] if settings.treebank else [],
    "silver": [f"{RESULTS}/silver/{shard}" for shard in range(settings.silver.shards)] if settings.silver else [],
}
