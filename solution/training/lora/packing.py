"""Several examples in one forward pass, with no padding, and loss on their answers only."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch

from solution.training.encoding import Tokens

Pack = list[Tokens]


def packs_of(examples: Sequence[Tokens], most_tokens: int, most_examples: int) -> list[Pack]:
    packs: list[Pack] = []
    for example in examples:
        last = packs[-1] if packs else None
        if last and len(last) < most_examples and sum(map(len, [*last, example])) <= most_tokens:
            last.append(example)
        else:
            packs.append([example])
    return packs


def as_inputs(pack: Pack) -> dict[str, torch.Tensor]:
    """transformers keeps the examples apart where their positions start again."""
    ends = list(accumulate(map(len, pack)))
    # Logits over whole prompts would take more memory than the model, and none of them has a loss.
    kept = [
        at - 1 for e, end in zip(pack, ends, strict=True) for at in range(end - len(e.answer), end)
    ]
    return {
        "input_ids": torch.tensor([[token for e in pack for token in e.prompt + e.answer]]),
        "position_ids": torch.tensor([[at for e in pack for at in range(len(e))]]),
        "logits_to_keep": torch.tensor(kept),
        "targets": torch.tensor([token for e in pack for token in e.answer]),
        "shares": torch.tensor([1 / len(e.answer) for e in pack for _ in e.answer]),
    }


def summed_loss(model: Any, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    """Averaged within each example, so that a one-token label has as much say as a sentence."""
    given = {name: inputs[name] for name in ("input_ids", "position_ids", "logits_to_keep")}
    logits = model(**given, use_cache=False).logits[0].float()
    targets, shares = (inputs[name].to(logits.device) for name in ("targets", "shares"))
    return (torch.nn.functional.cross_entropy(logits, targets, reduction="none") * shares).sum()


@torch.no_grad()
def loss_of(model: Any, pack: Pack) -> float:
    return float(summed_loss(model, {n: t.to(model.device) for n, t in as_inputs(pack).items()}))


def keeps_apart(model: Any) -> bool:
    """Recurrent layers, and some older attention, let an example see the one before it."""
    probe = Tokens((11, 12, 13), (14,))
    first, second = (loss_of(model, [Tokens((other,) * 8, ()), probe]) for other in (21, 22))
    return bool(abs(first - second) < 1e-5)
