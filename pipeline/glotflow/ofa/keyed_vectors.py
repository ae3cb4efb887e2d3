"""A restricted reader for gensim's KeyedVectors format: a pickle, with a large matrix in a `.npy` file."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from glotflow.errors import InputError
from glotflow.io.text import open_bytes

_ALLOWED_NUMPY_NAMES = {"dtype", "ndarray", "scalar", "_reconstruct", "_frombuffer"}


class _Placeholder:
    """Replaces every class and function that is not allowed, so that the pickle cannot call it."""

    def __init__(self, *arguments: Any) -> None:
        pass


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_array_constructor = module.partition(".")[0] == "numpy" and name in _ALLOWED_NUMPY_NAMES
        is_bytes_constructor = (module, name) == ("_codecs", "encode")  # Used in gensim 3 files.
        return (
            super().find_class(module, name) if is_array_constructor or is_bytes_constructor else _Placeholder
        )


def read_keyed_vectors(path: Path, matrix_path: Path | None) -> tuple[list[str], np.ndarray]:
    """Return the words and the vectors, (words, dimensions), of the KeyedVectors pickle at `path`.

    `matrix_path` overrides gensim's location for a separately stored matrix, `<path>.vectors.npy`.
    """
    matrix_path = matrix_path or path.with_name(f"{path.name}.vectors.npy")
    try:
        with open_bytes(path) as file:
            attributes = vars(_RestrictedUnpickler(file, encoding="latin1").load())
        words = list(map(str, attributes.get("index_to_key") or attributes["index2word"]))
        if "bucket" in attributes:
            problem = "fastText n-gram vectors are not supported; export them with save_word2vec_format"
            raise InputError(path, None, problem)
        matrix = attributes.get("vectors")
        if matrix is None:
            if not matrix_path.is_file():
                problem = f"the vectors are stored in a separate file, but {matrix_path.name} does not exist"
                raise InputError(path, None, problem)
            matrix = np.load(matrix_path)
        vectors = np.asarray(matrix, np.float32)
    except (pickle.UnpicklingError, AttributeError, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(path, None, f"not a valid gensim KeyedVectors file ({error})") from None
    if vectors.ndim != 2 or len(vectors) != len(words):
        problem = (
            f"expected a matrix with one row for each of {len(words):,} words, got shape {vectors.shape}"
        )
        raise InputError(path, None, problem)
    return words, vectors
