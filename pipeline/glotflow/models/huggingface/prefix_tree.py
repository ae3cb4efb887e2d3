"""A trie of token sequences, so that a prefix that several sequences share is computed once."""

from collections.abc import Iterator, Sequence

import numpy as np


class PrefixTree:
    """The trie of the non-empty token ID `sequences`. Nodes are numbered in preorder.

    `token_ids`, `parents` and `depths` have one entry for each node; a root's parent is -1 and its depth 0.
    `paths` has the nodes of each sequence.
    """

    def __init__(self, sequences: Sequence[list[int]]) -> None:
        self.paths = [np.empty(0, np.int64)] * len(sequences)
        token_ids: list[int] = []
        parents: list[int] = []
        depths: list[int] = []
        path: list[int] = []
        for index in sorted(range(len(sequences)), key=sequences.__getitem__):
            sequence, depth = sequences[index], 0
            while depth < len(path) and token_ids[path[depth]] == sequence[depth]:
                depth += 1
            del path[depth:]
            for token_id in sequence[depth:]:
                parents.append(path[-1] if path else -1)
                depths.append(len(path))
                path.append(len(token_ids))
                token_ids.append(token_id)
            self.paths[index] = np.array(path)
        self.token_ids, self.parents, self.depths = (
            np.array(values, np.int64) for values in (token_ids, parents, depths)
        )

    def iterate_subtrees(self, nodes: np.ndarray, max_size: int) -> Iterator[np.ndarray]:
        """Cover `nodes` with sorted arrays of at most `max_size` nodes, each of which includes its ancestors.

        `nodes` must be sorted and include their ancestors, and their depths must be less than `max_size`.
        """
        while len(nodes):
            # In preorder, every ancestor that precedes a range of nodes is an ancestor of its first node.
            ancestors: list[int] = []
            node = nodes[0]
            while (node := self.parents[node]) >= 0:
                ancestors.append(node)
            count = max_size - len(ancestors)
            yield np.concatenate([np.array(ancestors[::-1], np.int64), nodes[:count]])
            nodes = nodes[count:]

    def build_ancestor_mask(self, subtree: np.ndarray) -> np.ndarray:
        """Return a square matrix of whether `subtree[column]` is `subtree[row]` or one of its ancestors."""
        mask = np.eye(len(subtree), dtype=bool)
        for row, parent in enumerate(self.parents[subtree]):
            if parent >= 0:
                mask[row] |= mask[subtree.searchsorted(parent)]
        return mask
