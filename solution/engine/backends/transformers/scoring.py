"""A prompt with its continuations packed after it as a tree."""

from collections import abc, defaultdict

import numpy as np
import torch
from numpy.typing import NDArray

from solution.engine.backends.transformers.packing import TokenTree
from solution.engine.backends.transformers.sequence import Chunk, Ids, Sequence
from solution.engine.contract import Deadline

# A tree's mask grows with its square, and all of its KV cache is held until it ends.
_TREE_TOKENS = 512


class ScoredSequence(Sequence):
    def __init__(
        self, prompt: Ids, shared: int, continuations: abc.Sequence[Ids], deadline: Deadline
    ) -> None:
        super().__init__(prompt, shared, deadline)
        self._tree = TokenTree()
        self._edges: dict[Ids, list[tuple[int, int]]] = {}  # each token, after which place
        self._following: dict[int, set[int]] = defaultdict(set)
        for ids in continuations:
            places = [len(prompt) + node for node in (-1, *self._tree.add(ids[:-1]))]
            self._edges[ids] = list(zip(places, ids, strict=False))
            for place, token in self._edges[ids]:
                self._following[place].add(token)
        self.tokens += self._tree.tokens
        self._sees = self._tree.visibility()
        self._logprobs: dict[tuple[int, int], float] = {}

    @property
    def causal_length(self) -> int:
        return self.prompt_length

    def logprobs(self) -> dict[Ids, float]:
        return {
            ids: sum(self._logprobs[edge] for edge in edges) for ids, edges in self._edges.items()
        }

    def positions(self, end: int) -> NDArray[np.int64]:
        depths = np.array(self._tree.depths, dtype=np.int64) + self.prompt_length
        return np.concatenate([np.arange(self.prompt_length), depths])[:end]

    def visibility(self, start: int, end: int) -> NDArray[np.bool_]:
        visible, root = super().visibility(start, end), self.prompt_length
        if end > root:
            first = max(start, root)
            visible[first - start :, root:] = self._sees[first - root : end - root, : end - root]
        return visible

    def next_chunk(self, most: int, guesses: int) -> Chunk:
        start = self.computed
        tokens = self.tokens[start : start + most]
        wanted = [at for at in range(len(tokens)) if start + at in self._following]
        return Chunk(self, start, tokens, wanted)

    def advance(self, chunk: Chunk, logits: torch.Tensor) -> bool:
        for at, row in zip(chunk.wanted, logits, strict=True):
            place = chunk.start + at
            tokens = list(self._following[place])
            values = row.float().log_softmax(-1)[tokens].tolist()
            self._logprobs.update(zip(((place, t) for t in tokens), values, strict=True))
        self.computed = chunk.end
        return not self.pending


def trees_of(continuations: abc.Sequence[Ids], *, may_branch: bool) -> list[list[Ids]]:
    """The continuations in groups, each for one sequence. Those that start alike stay together."""
    by_stem: dict[Ids, list[Ids]] = defaultdict(list)
    for ids in sorted(set(continuations)):
        by_stem[ids[:-1]].append(ids)
    trees: list[list[Ids]] = []
    room = -1
    for stem, alike in by_stem.items():
        if len(stem) > room or not may_branch:
            trees.append([])
            room = _TREE_TOKENS
        trees[-1] += alike
        room -= len(stem)
    return trees
