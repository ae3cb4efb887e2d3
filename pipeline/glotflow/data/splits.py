"""Default validation and test splits for annotated data that has none."""

from pathlib import Path

from glotflow.errors import GlotflowError

PathsByLanguage = dict[str, list[Path]]  # The input files of one split.


def fill_splits[T](train: list[T], valid: list[T], test: list[T], source: object) -> dict[str, list[T]]:
    """Return the splits by name, filling an empty `valid` or `test` with 10% of `train`.

    The examples come from the end of `train`, so parallel datasets are split at the same rows. `source`
    identifies the data in error messages.
    """
    held_out_size = len(train) // 10
    if valid and test and not train:
        raise GlotflowError(f"{source}: the train split is empty")
    if not held_out_size and not (valid and test):
        raise GlotflowError(
            f"{source}: cannot create valid and test splits from {len(train)} sentences; "
            "provide at least 10, or set 'valid' and 'test'"
        )
    if not test:
        train, test = train[:-held_out_size], train[-held_out_size:]
    if not valid:
        train, valid = train[:-held_out_size], train[-held_out_size:]
    return {"train": train, "valid": valid, "test": test}
