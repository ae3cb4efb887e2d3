"""Statistics of the next-token distributions of a causal language model, with shared prefixes run once."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from glotflow.data.sampling.batching import batch_by_length, pad_sequences
from glotflow.models.huggingface.continuations import ScoringRequest
from glotflow.models.huggingface.inputs import get_position_offset
from glotflow.models.huggingface.prefix_tree import PrefixTree
from glotflow.nn.devices import copy_to_device

# The columns of a prediction, in bits. Those from FIRST_SET on are the surprisals of the token sets.
SURPRISAL, ENTROPY, FIRST_SET = range(3)

# A longer pack spends more on attention, and a shorter one on repeating the ancestors of its first node.
PACK_TOKENS = 192
PACKS_PER_BATCH = 3
BATCH_TOKENS = PACKS_PER_BATCH * PACK_TOKENS
MIN_PACKED_TOKENS = 1_024  # Fewer tokens do not amortize the test of `supports_tree_attention`.
_MAX_PACKING_ERROR = 1e-3  # In bits.
_CPU_SOFTMAX_ROWS = 8  # The rows of logits that fit in a CPU's cache.

type _Batch = tuple[np.ndarray, dict[str, Tensor]]  # The node at each flattened position, and the inputs.


class TokenPredictor:
    """Runs `model`, which accepts up to `max_length` tokens, on token sequences.

    `token_sets` is a boolean (set count, tokenizer size) matrix of sets whose total probability is needed.
    """

    def __init__(self, model: Any, max_length: int, token_sets: np.ndarray) -> None:
        self._model = model
        self._token_sets = copy_to_device(token_sets.astype(np.float32), model.device)
        self._pack_size = min(PACK_TOKENS, max_length)
        self._max_packed_length = self._pack_size // 2

    def predict_tokens(
        self, requests: Sequence[ScoringRequest], includes_entropy: bool = False, shows_progress: bool = False
    ) -> list[np.ndarray]:
        """Return a (continuation length, columns) array of predictions for each of `requests`.

        Equal prefixes get identical values. The column `ENTROPY` is NaN unless `includes_entropy`.
        """
        lengths = [len(ids) for ids, _ in requests if len(ids) <= self._max_packed_length]
        packs = sum(lengths) >= MIN_PACKED_TOKENS and self.supports_tree_attention
        return self._predict_tokens(requests, packs, includes_entropy, shows_progress)

    @cached_property
    def supports_tree_attention(self) -> bool:
        """Whether a trie, packed into one sequence with a mask and position IDs, gives the right logits.

        The test has the longest packed sequence at the end of a full pack. It therefore fails for recurrent
        models, for ALiBi, and for local attention with a window that packing would change.
        """
        if (length := self._max_packed_length) < 4:
            return False
        rng = np.random.default_rng(0)
        vocabulary_size = self._token_sets.shape[1]
        filler, tested = (
            [0, second_id, *rng.integers(vocabulary_size, size=size - 2).tolist()]
            for second_id, size in enumerate((self._pack_size + 1, length))
        )
        request = ScoringRequest(tested, length - 1)
        tree = PrefixTree([filler, tested])
        filler_nodes, targets = tree.paths[0][:-1], tree.paths[1][1:]
        tested_pack = np.concatenate([filler_nodes[: self._pack_size - length + 2], targets[:-1]])
        batch = self._build_packed_batch(tree, [filler_nodes, tested_pack])
        try:
            actual = self._predict_nodes(tree, targets, iter([batch]), False, False)[targets]
        except Exception:  # An architecture can reject the mask or the position IDs with any exception.
            return False
        (expected,) = self._predict_tokens([request], False, False, False)
        return bool(np.abs(actual - expected)[:, SURPRISAL].max() < _MAX_PACKING_ERROR)

    def _predict_tokens(
        self, requests: Sequence[ScoringRequest], packs: bool, includes_entropy: bool, shows_progress: bool
    ) -> list[np.ndarray]:
        if not requests:
            return []
        tree = PrefixTree([request.ids for request in requests])
        targets = [path[len(path) - count :] for path, (_, count) in zip(tree.paths, requests, strict=True)]
        batches = self._iterate_batches(tree, self._max_packed_length if packs else 0)
        predictions = self._predict_nodes(
            tree, np.unique(np.concatenate(targets)), batches, includes_entropy, shows_progress
        )
        return [predictions[nodes] for nodes in targets]

    def _iterate_batches(self, tree: PrefixTree, max_packed_length: int) -> Iterator[_Batch]:
        """Yield packs for the paths of up to `max_packed_length` nodes, and padded batches for the others."""
        if packed_paths := [path[:-1] for path in tree.paths if len(path) <= max_packed_length]:
            subtrees = tree.iterate_subtrees(np.unique(np.concatenate(packed_paths)), self._pack_size)
            for _, equal_subtrees in groupby(subtrees, len):
                for packs in batched(equal_subtrees, PACKS_PER_BATCH):
                    yield self._build_packed_batch(tree, packs)
        paths = [path[:-1] for path in tree.paths if len(path) > max(1, max_packed_length)]
        for batch in batch_by_length([len(path) for path in paths], BATCH_TOKENS):
            # Right padding needs no attention mask, because causal attention ignores later positions.
            nodes = pad_sequences([paths[index] for index in batch], -1)
            yield nodes.ravel(), {"input_ids": copy_to_device(tree.token_ids[nodes], self._model.device)}

    def _build_packed_batch(self, tree: PrefixTree, subtrees: Sequence[np.ndarray]) -> _Batch:
        nodes, masks = np.stack(subtrees), np.stack(list(map(tree.build_ancestor_mask, subtrees)))
        inputs = {
            "input_ids": tree.token_ids[nodes],
            "position_ids": tree.depths[nodes] + get_position_offset(self._model),
            "attention_mask": np.where(masks[:, None], np.float32(0), np.finfo(np.float32).min),
        }
        device = self._model.device
        return nodes.ravel(), {name: copy_to_device(array, device) for name, array in inputs.items()}

    @torch.inference_mode()
    def _predict_nodes(
        self,
        tree: PrefixTree,
        targets: np.ndarray,
        batches: Iterator[_Batch],
        includes_entropy: bool,
        shows_progress: bool,
    ) -> np.ndarray:
        """Return a (node count, columns) array, in which the rows of the nodes `targets` are filled."""
        predictions = np.full((len(tree.parents), FIRST_SET + len(self._token_sets)), np.nan)
        children: dict[int, list[int]] = {}  # The targets that remain, by parent.
        for target, parent in zip(targets.tolist(), tree.parents[targets].tolist(), strict=True):
            children.setdefault(parent, []).append(target)
        is_hidden = None if shows_progress else True
        with tqdm(desc="surprisal", total=len(targets), unit="token", leave=False, disable=is_hidden) as bar:
            for nodes, inputs in batches:
                groups = {
                    position: children.pop(node)
                    for position, node in enumerate(nodes.tolist())
                    if node in children
                }
                for positions, logits in _iterate_logits(self._model, inputs, list(groups)):
                    batch_targets = [target for position in positions for target in groups[position]]
                    rows = np.repeat(range(len(positions)), [len(groups[position]) for position in positions])
                    predictions[batch_targets] = self._summarize_logits(
                        logits, rows, tree.token_ids[batch_targets], includes_entropy
                    )
                    bar.update(len(batch_targets))
        return predictions

    def _summarize_logits(
        self, logits: Tensor, rows: np.ndarray, token_ids: np.ndarray, includes_entropy: bool
    ) -> np.ndarray:
        """Return the prediction of each of `token_ids` by the corresponding one of `rows` of `logits`."""
        blocks = []
        for block in logits.split(_CPU_SOFTMAX_ROWS if logits.is_cpu else len(logits)):
            probabilities = block.softmax(1)
            # The softmax's denominator follows from the largest logit and its probability.
            normalizers = block.amax(1) - probabilities.amax(1).log()
            if includes_entropy:
                entropies = torch.special.entr(probabilities).sum(1)
            else:
                entropies = torch.full_like(normalizers, math.nan)
            set_probabilities = probabilities[:, : self._token_sets.shape[1]] @ self._token_sets.T
            blocks.append(torch.column_stack([normalizers, entropies, -set_probabilities.log()]))
        row_indices, columns = (copy_to_device(array, logits.device) for array in (rows, token_ids))
        nats = torch.cat(blocks)[row_indices]
        nats[:, SURPRISAL] -= logits[row_indices, columns]
        return nats.cpu().numpy().astype(np.float64) / math.log(2)


def _iterate_logits(
    model: Any, inputs: dict[str, Tensor], positions: list[int]
) -> Iterator[tuple[list[int], Tensor]]:
    """Yield chunks of `positions` in the flattened batch `inputs`, each with its (chunk, vocabulary) logits.

    Many models scale or cap the output layer's result. Each chunk after the first therefore runs `model` on
    a single token, and substitutes its own hidden states at the output layer.
    """
    states: list[Tensor] = []

    def select_states(_: Any, arguments: tuple[Tensor, ...]) -> Tensor:
        if not states:
            states.append(arguments[0].flatten(0, 1))
        return states[0][None, chunk]

    for start in range(0, len(positions), BATCH_TOKENS):
        chunk = positions[start : start + BATCH_TOKENS]
        with model.get_output_embeddings().register_forward_pre_hook(select_states):
            logits = model(**inputs, use_cache=False).logits[0]
        yield chunk, logits.float()
        inputs = {"input_ids": inputs["input_ids"][:1, :1]}
