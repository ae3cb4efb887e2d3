"""The noise model of the denoising autoencoding objective (Lample et al. 2018)."""

import numpy as np

from glotflow.data.tokenization.tokenizer import EOS, MASK
from glotflow.settings.xlm import NoiseConfig


def add_noise(sentence: np.ndarray, noise: NoiseConfig, rng: np.random.Generator) -> np.ndarray:
    """Return `sentence` with tokens locally shuffled, dropped and masked at the rates in `noise`.

    The final `</s>` and at least one other token are never dropped.
    """
    token_ids = sentence[:-1]
    sort_keys = np.arange(len(token_ids)) + rng.uniform(0, noise.shuffle, len(token_ids))
    token_ids = token_ids[np.argsort(sort_keys)]
    keep_mask = rng.random(len(token_ids)) >= noise.drop
    if len(token_ids) and not keep_mask.any():
        keep_mask[rng.integers(len(token_ids))] = True
    token_ids = token_ids[keep_mask]
    return np.append(np.where(rng.random(len(token_ids)) < noise.blank, MASK, token_ids), [EOS])
