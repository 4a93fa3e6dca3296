"""BLEU for Chinese, with its tokenisation and smoothing named."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from solution.methods.chinese import unspaced

Unit = Literal["character", "word"]
TOKENISATION: dict[Unit, str] = {
    "character": "characters, spaces removed",
    "word": "jieba words, spaces removed",
}
SMOOTHING = "sacrebleu's exp, with effective order"


def tokens_of(text: str, unit: Unit) -> list[str]:
    if unit == "character":
        return list(unspaced(text))
    import rjieba

    return list(rjieba.cut(unspaced(text)))


def bleu(replies: Sequence[str], references: Sequence[str], order: int, unit: Unit) -> float:
    """Corpus BLEU, from 0 to 1. Effective order lets a two-character reply match in full."""
    said, wanted = (
        [" ".join(tokens_of(text, unit)) for text in texts] for texts in (replies, references)
    )
    return min(1.0, float(_scorer(order).corpus_score(said, [wanted]).score) / 100)


@cache
def _scorer(order: int) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(
        tokenize="none",
        max_ngram_order=order,
        smooth_method="exp",
        effective_order=True,
        force=True,
    )
