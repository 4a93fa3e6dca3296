"""The tagger's network: for each field, one softmax over all spans and "none".

Unlike a tag for each token, this gives a field one value, a probability for that whole value, and
lets values overlap.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from solution.methods.specialists.backbone import Backbone, Network, batches_by_length
from solution.methods.specialists.stored import Description
from solution.methods.specialists.windows import LONGEST_VALUE, SHAPES, WINDOW_TOKENS, Span, Window

_NEVER = -1e4
_IGNORED = -100
_CANDIDATES = 5
_UNLIKELY = 0.002
_INSIDE_WEIGHT = 0.5
_TOKEN_LOSS_WEIGHT = 0.4


@dataclass(frozen=True, slots=True)
class TaggedWindow:
    window: Window
    group: str | None
    spans: Mapping[str, Sequence[Span]]  # of each known field, in tokens; none if it is absent


class SpanNetwork(Network):
    def __init__(self, backbone: Backbone, description: Description) -> None:
        super().__init__(backbone)
        backbone.tokenizer.enable_truncation(WINDOW_TOKENS, stride=LONGEST_VALUE)
        self.fields = description.fields
        self._group_ids = {group: at for at, group in enumerate(description.groups, 1)}
        asked = [self.fields, *description.groups.values()]
        self._asked = torch.tensor(
            [[field in fields for field in self.fields] for fields in asked], device=backbone.device
        )
        self.shapes = nn.Parameter(torch.zeros(SHAPES, backbone.width))
        self.groups = nn.Parameter(torch.zeros(len(asked), backbone.width))
        # Each field's start, end and inside scores, and one score for outside them all.
        self.scores = nn.Linear(backbone.width, 3 * len(self.fields) + 1)
        nn.init.normal_(self.scores.weight, std=0.02)
        nn.init.zeros_(self.scores.bias)

    def forward(
        self, windows: Sequence[Window], groups: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-probabilities [window, field, span], and scores [window, field or outside, token]."""
        padded = self.backbone.padded
        shapes = nn.functional.embedding(padded([w.shapes for w in windows]), self.shapes)
        states = self.backbone([w.ids for w in windows], shapes + self.groups[groups, None])
        states = nn.functional.layer_norm(states, states.shape[-1:])
        scores = self.scores(nn.functional.dropout(states, 0.1, self.training)).transpose(1, 2)
        count = len(self.fields)
        start, end, tokens = scores.split([count, count, count + 1], dim=1)
        inside = _INSIDE_WEIGHT * (tokens[:, :-1] - tokens[:, -1:])
        so_far = inside.cumsum(-1)
        may_start = padded([w.may_start for w in windows]).bool()[:, None]
        may_end = padded([w.may_end for w in windows]).bool()[:, None]
        opening = (start - so_far + inside).masked_fill(~may_start, _NEVER)
        closing = (end + so_far).masked_fill(~may_end, _NEVER)
        widths = _widths(windows)
        closings = nn.functional.pad(closing, (0, widths - 1), value=_NEVER).unfold(-1, widths, 1)
        none = start[..., :1] + end[..., :1]
        spans = torch.cat([none, (opening[..., None] + closings).flatten(2)], dim=-1)
        return spans.log_softmax(-1), tokens

    def loss(self, batch: Sequence[TaggedWindow]) -> torch.Tensor:
        """Any place that has the value is right. A loss on each token makes the fields compete."""
        windows = [item.window for item in batch]
        groups = self._ids_of([item.group for item in batch])
        spans, tokens = self(windows, groups)
        widths = _widths(windows)
        right = torch.zeros(spans.shape, dtype=torch.bool)
        tags = torch.full((len(batch), tokens.shape[-1]), _IGNORED)
        for row, item in enumerate(batch):
            if len(item.spans) == len(self.fields):
                tags[row, 1 : len(item.window.ids) - 1] = len(self.fields)
            for column, field in enumerate(self.fields):
                places = item.spans.get(field)
                if places is None:
                    right[row, column] = True  # unknown, so that no answer has a loss
                elif not places:
                    right[row, column, 0] = True
                for first, last in places or ():
                    right[row, column, 1 + first * widths + last - first] = True
                    tags[row, first : last + 1] = column if len(places or ()) == 1 else _IGNORED
        asked = self._asked[groups]
        span_loss = -spans.masked_fill(~right.to(spans.device), _NEVER).logsumexp(-1)[asked].sum()
        competing = nn.functional.pad(asked, (0, 1), value=True)[..., None]
        token_loss = nn.functional.cross_entropy(
            tokens.masked_fill(~competing, _NEVER), tags.to(tokens.device), reduction="sum"
        )
        return span_loss + _TOKEN_LOSS_WEIGHT * token_loss

    @torch.inference_mode()
    def likely_spans(
        self, windows: Sequence[Window], groups: Sequence[str | None]
    ) -> Iterator[tuple[int, str, Span, float]]:
        """The likely values: a window's place, a field, a span of characters, its probability."""
        for places in batches_by_length([len(window.ids) for window in windows]):
            batch = [windows[place] for place in places]
            group_ids = self._ids_of([groups[place] for place in places])
            spans = self(batch, group_ids)[0][..., 1:].exp() * self._asked[group_ids, :, None]
            best, choices = spans.topk(min(_CANDIDATES, spans.shape[-1]))
            likely = best > _UNLIKELY
            widths = _widths(batch)
            found = likely.nonzero().tolist(), choices[likely].tolist(), best[likely].tolist()
            for (row, column, _), choice, probability in zip(*found, strict=True):
                first, width = divmod(choice, widths)
                span = batch[row].characters(first, first + width)
                yield places[row], self.fields[column], span, probability

    def _ids_of(self, groups: Sequence[str | None]) -> torch.Tensor:
        ids = [self._group_ids.get(group or "", 0) for group in groups]
        return torch.tensor(ids, device=self.backbone.device)


def _widths(windows: Sequence[Window]) -> int:
    return min(LONGEST_VALUE, max(len(window.ids) for window in windows))
