"""The identity of an encoder that a run evaluates, whether trained by the run or external."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class EncoderSpec(NamedTuple):
    """A model reference, with the system name and the seed under which its scores are reported."""

    model: str
    system: str
    seed: int

    @classmethod
    def build_external_specs(cls, models: Sequence[str], seed: int) -> dict[str, "EncoderSpec"]:
        """Return a spec with `seed` for each of the external `models`, keyed by a unique file name.

        The system name of a local model is its directory name, or its path if that name is ambiguous.
        """
        names = [Path(model).name if Path(model).is_absolute() else model for model in models]
        specs = {}
        for model, name in zip(models, names, strict=True):
            key = re.sub(r"\W+", "-", f"{Path(model).name}-{hashlib.sha256(model.encode()).hexdigest()[:8]}")
            specs[key] = cls(model, name if names.count(name) == 1 else model, seed)
        return specs
