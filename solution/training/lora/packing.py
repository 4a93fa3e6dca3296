"""Several examples in one forward pass, with no padding, and loss on their answers only.

A pack is a tree of tokens, so a prefix that its examples share, such as few-shot examples, is
computed once.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from solution.engine.backends.transformers.packing import TokenTree
from solution.training.example_tokens import Tokens

Pack = list[Tokens]

# Examples that start with this many tokens in common are put side by side. The rest stay mixed.
_LONG_PREFIX = 80
# Tokens beyond a pack's first example. A CPU is busy with this many, and attention is quadratic.
_ADDED_ON_A_CPU = 350


def packs_of(
    examples: Sequence[Tokens], most_tokens: int, most_examples: int, *, on_cpu: bool = False
) -> list[Pack]:
    alike = defaultdict(list)
    for example in examples:
        alike[example.prompt[:_LONG_PREFIX]].append(example)
    packs: list[Pack] = []
    tree = TokenTree()
    for group in alike.values():
        for at, example in enumerate(group):
            tree.add(_read(example))
            room = most_tokens
            # A new pack would compute a long prefix again, which costs more than attention saves.
            if packs and on_cpu and not at:
                room = min(room, len(packs[-1][0]) + _ADDED_ON_A_CPU)
            if packs and len(packs[-1]) < most_examples and len(tree) <= room:
                packs[-1].append(example)
            else:
                packs.append([example])
                (tree := TokenTree()).add(_read(example))
    return packs


def tokens_in(pack: Pack) -> int:
    tree = TokenTree()
    for example in pack:
        tree.add(_read(example))
    return len(tree)


def as_inputs(pack: Pack) -> dict[str, torch.Tensor]:
    tree = TokenTree()
    # Logits over whole prompts would take more memory than the model, and none of them has a loss.
    kept = [node for e in pack for node in tree.add(_read(e))[len(e.prompt) - 1 :][: len(e.answer)]]
    inputs = {
        "input_ids": torch.tensor([tree.tokens]),
        "position_ids": torch.tensor([tree.depths]),
        "logits_to_keep": torch.tensor(kept),
        "targets": torch.tensor([token for e in pack for token in e.answer]),
        "shares": torch.tensor([1 / len(e.answer) for e in pack for _ in e.answer]),
    }
    return inputs | ({"sees": torch.from_numpy(tree.visibility())} if len(pack) > 1 else {})


def summed_loss(model: Any, inputs: dict[str, torch.Tensor], dtype: torch.dtype) -> torch.Tensor:
    """Averaged within each example, so that a one-token label has as much say as a sentence."""
    given: dict[str, Any] = {name: inputs[name] for name in ("input_ids", "position_ids")}
    # A tensor would be moved to the first GPU, and a split model's states are on its last.
    given["logits_to_keep"] = inputs["logits_to_keep"].tolist()
    if (sees := inputs.get("sees")) is not None:
        given["attention_mask"] = torch.where(sees, 0.0, -torch.inf).to(dtype)[None, None]
    logits = model(**given, use_cache=False).logits[0].float()
    targets, shares = (inputs[name].to(logits.device) for name in ("targets", "shares"))
    return (torch.nn.functional.cross_entropy(logits, targets, reduction="none") * shares).sum()


@torch.no_grad()
def loss_of(model: Any, pack: Pack) -> float:
    inputs = {name: tensor.to(model.device) for name, tensor in as_inputs(pack).items()}
    return float(summed_loss(model, inputs, mask_dtype(model)))


def mask_dtype(model: Any) -> Any:
    """Not `model.dtype`, which is the embedding's: beside 8-bit layers, that stays as stored."""
    return model.get_output_embeddings().weight.dtype


def keeps_apart(model: Any, most_tokens: int) -> bool:
    """Recurrent layers let an example see the one before it, and the mask overrides a sliding window."""
    if (
        getattr(model.config.get_text_config(), "sliding_window", None) or most_tokens
    ) < most_tokens:
        return False
    probe = Tokens((11, 12, 13), (14,))
    try:
        first, second = (loss_of(model, [Tokens((other,) * 8, ()), probe]) for other in (21, 22))
    except (RuntimeError, ValueError, IndexError):  # it takes only a mask of padding
        return False
    return bool(abs(first - second) < 1e-5)


def _read(example: Tokens) -> tuple[int, ...]:
    """Nothing is predicted from the answer's last token."""
    return example.prompt + example.answer[:-1]
