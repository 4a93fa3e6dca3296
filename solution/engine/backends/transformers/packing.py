"""Many token sequences as one tree, so that what they share is computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

_ROOT = -1


@dataclass
class TokenTree:
    """Nodes are numbered as they are added, so a parent always comes before its children."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, tokens: Sequence[int], after: int = _ROOT) -> list[int]:
        """Add a path below the node `after`, and return its nodes."""
        path = []
        for token in tokens:
            node = self._children.setdefault((after, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.parents.append(after)
                self.depths.append(0 if after == _ROOT else self.depths[after] + 1)
            path.append(node)
            after = node
        return path

    def visibility(self) -> NDArray[np.bool_]:
        """The block mask: each node sees itself and its ancestors."""
        sees = np.eye(len(self), dtype=np.bool_)
        for node, parent in enumerate(self.parents):
            if parent != _ROOT:
                sees[node, : parent + 1] = sees[parent, : parent + 1]
        return sees
