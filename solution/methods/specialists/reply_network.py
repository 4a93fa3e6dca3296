"""The matcher's network: a bi-encoder that reads each utterance on its own.

One pass over a conversation therefore trains every reply in it, against the replies of the whole
batch, and in use only the newest lines need encoding.
"""

from collections.abc import Sequence

import torch
from torch import nn

from solution.methods.specialists.backbone import Backbone, Network
from solution.methods.specialists.exchange import Role

_MOST_TOKENS = 48
_RANK = 32
_SCALE = 20.0
# What each role's similarity counts for before training.
_FIRST_WEIGHTS = {Role.HEARD: 0.4, Role.OWN_LAST: 0.2}
_OTHER_WEIGHT = 0.1


class ReplyNetwork(Network):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        backbone.tokenizer.enable_truncation(_MOST_TOKENS)
        width = backbone.width
        self.weights = nn.Parameter(
            torch.tensor([_FIRST_WEIGHTS.get(role, _OTHER_WEIGHT) for role in Role])
        )
        # Similarity alone would favour an echo. These learn what follows a line, by who said it.
        self.down = nn.Parameter(torch.randn(len(Role), width, _RANK) / _RANK**0.5)
        self.up = nn.Parameter(torch.zeros(len(Role), _RANK, width))
        self.prior = nn.Parameter(torch.zeros(width))

    def embed(self, texts: Sequence[str]) -> torch.Tensor:
        return self.backbone.embed_in_batches(self.backbone.tokenize(texts), padding=0.15)

    def logits(
        self,
        lines: torch.Tensor,
        roles: Sequence[Sequence[tuple[int, Role]]],
        replies: torch.Tensor,
    ) -> torch.Tensor:
        """[context, reply]. Each of `roles` is a context, as its places in `lines` and their roles.

        Of several lines in one role, the one that suits a reply best speaks for it.
        """
        cells = [
            (at * len(Role) + role, line, role) for at, c in enumerate(roles) for line, role in c
        ]
        slots, places, kinds = torch.tensor(cells, device=lines.device).reshape(-1, 3).long().T
        turned = self.weights[:, None, None] * lines + lines @ self.down @ self.up / _RANK**0.5
        scores = turned[kinds, places] @ replies.T
        best = scores.new_zeros(len(roles) * len(Role), len(replies)).scatter_reduce(
            0, slots[:, None].expand_as(scores), scores, "amax", include_self=False
        )
        return _SCALE * best.view(len(roles), len(Role), -1).sum(1) + replies @ self.prior
