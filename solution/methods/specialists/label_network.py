"""The classifier's network: the similarity of a text's embedding to a vector for each label.

A label's vector starts from its name, so a label with no training row can still be chosen. What
training adds to it is shared along its path, so a rare label learns from its siblings.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import nn

from solution.methods.specialists.backbone import Backbone, Network

_MOST_TOKENS = 64
_SCALE = 20.0

LabelledIds = tuple[list[int], int]


class LabelNetwork(Network):
    def __init__(self, backbone: Backbone, labels: Sequence[str]) -> None:
        super().__init__(backbone)
        backbone.tokenizer.enable_truncation(_MOST_TOKENS)
        # Steps keep their spaces, so a parent's own node is not its children's. Stored heads need that.
        nodes: dict[str, int] = {}
        paths = [
            [nodes.setdefault(node, len(nodes)) for node in accumulate(label.split(">"))]
            for label in labels
        ]
        self._nodes = torch.tensor([n for path in paths for n in path], device=backbone.device)
        self._offsets = torch.tensor([0, *accumulate(map(len, paths[:-1]))], device=backbone.device)
        self.names = nn.Buffer(torch.zeros(len(labels), backbone.width))
        self.initial = nn.Buffer(torch.zeros(len(labels), backbone.width))
        self.learnt = nn.Parameter(torch.zeros(len(nodes), backbone.width))

    @torch.no_grad()
    def embed_names(self, names: Sequence[str]) -> None:
        """To be called again whenever the encoder has changed."""
        self.to(self.backbone.device).eval()
        self.names.copy_(self.backbone.embed_in_batches(self.backbone.tokenize(names)))

    @torch.no_grad()
    def start_from(self, rows: Sequence[LabelledIds]) -> None:
        """Put each label between its name and the middle of its rows."""
        labels = torch.tensor([label for _, label in rows], device=self.backbone.device)
        embeddings = self.backbone.embed_in_batches([ids for ids, _ in rows])
        sums = torch.zeros_like(self.initial).index_add(0, labels, embeddings)
        self.initial.copy_(nn.functional.normalize(self.names + nn.functional.normalize(sums)))

    def loss(self, batch: Sequence[LabelledIds]) -> torch.Tensor:
        scores = self._scores(self.backbone.embed([ids for ids, _ in batch]))
        labels = torch.tensor([label for _, label in batch], device=scores.device)
        return nn.functional.cross_entropy(scores, labels, reduction="sum")

    @torch.no_grad()
    def scores(self, texts: Sequence[str]) -> tuple[Any, Any]:
        """Logits, and similarities to the labels' names: both arrays [text, label]."""
        embeddings = self.backbone.embed_in_batches(self.backbone.tokenize(texts))
        return self._scores(embeddings).cpu().numpy(), (embeddings @ self.names.T).cpu().numpy()

    def _scores(self, embeddings: torch.Tensor) -> torch.Tensor:
        learnt = nn.functional.embedding_bag(self._nodes, self.learnt, self._offsets, mode="sum")
        return _SCALE * embeddings @ nn.functional.normalize(self.initial + learnt).T
