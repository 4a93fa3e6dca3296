"""ShopBench's metrics for one sample, equal to the official ones with their oddities."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from solution.methods.encoder import load_encoder
from solution.methods.words import words_of
from solution.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

ENCODER_OF = {
    "sent-transformer": ENGLISH_ENCODER,
    "multilingual-sent-transformer": MULTILINGUAL_ENCODER,
}
_BLEU_TOKENISER = {"bleu": "13a", "jp-bleu": "ja-mecab", "zh-bleu": "zh"}
_HIGHEST_EXPONENT = 900  # a float ends at 2 ** 1023, and gains are summed


def sample_score(metric: str, prediction: Any, reference: Any) -> float:
    """`prediction` is what the official parser read."""
    if metric == "accuracy":
        return float(prediction == reference)
    if metric == "hit rate@3":
        return len(set(prediction[:3]) & set(reference)) / len(reference)
    if metric == "ndcg":
        return _ndcg(prediction, reference)
    if metric == "micro f1":
        right, wrong, missed = entity_counts(prediction, reference)
        return 2 * right / (2 * right + wrong + missed) if wrong or missed else 1.0
    references = [reference] if isinstance(reference, str) else reference
    if metric in ENCODER_OF:
        return max(
            0.0, float(load_encoder(ENCODER_OF[metric]).cosines([prediction], references).mean())
        )
    if metric in ("rougel", "unicode-rougel"):
        split = _rouge_tokeniser().tokenize if metric == "rougel" else words_of
        said = split(prediction)
        return max(_rouge_l(said, split(text)) for text in references)
    first_line = prediction.lstrip("\n").split("\n")[0]
    scorer = _bleu_scorer(_BLEU_TOKENISER[metric])
    return float(scorer.corpus_score([first_line], [[text] for text in references]).score / 100)


def entity_counts(predicted: Sequence[str], reference: Sequence[str]) -> tuple[int, int, int]:
    """Right, wrong and missed. Only predictions are stripped, and a repeat is wrong."""
    right = len(
        {entity.lower().strip() for entity in predicted} & {entity.lower() for entity in reference}
    )
    return right, len(predicted) - right, len(reference) - right


def _ndcg(order: Sequence[int], relevances: Sequence[float]) -> float:
    # Item 0 wraps round to the last item, as it does officially.
    items = len(relevances)
    ranked = [relevances[item - 1] if -items < item <= items else 0 for item in order[:items]]
    # Dividing every gain by one power of two leaves the ratio as it is.
    shift = max(relevances) if max(relevances) > _HIGHEST_EXPONENT else 0.0
    ideal = _discounted_gain(sorted(relevances, reverse=True), shift)
    return _discounted_gain(ranked, shift) / ideal if ideal else 0.0


def _discounted_gain(relevances: Sequence[float], shift: float) -> float:
    return sum(
        (math.pow(2, gain - shift) - math.pow(2, -shift)) / math.log2(place)
        for place, gain in enumerate(relevances, 2)
    )


def _rouge_l(said: Sequence[str], wanted: Sequence[str]) -> float:
    """rouge-score's F-measure, without its table of a cell for each pair of words.

    A row of that table is the bits of one integer here (Hyyrö's bit-parallel method).
    """
    places: dict[str, int] = {}
    for at, word in enumerate(said):
        places[word] = places.get(word, 0) | 1 << at
    row = everything = (1 << len(said)) - 1
    for word in wanted:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & everything
    common = len(said) - row.bit_count()
    return 2 * common / (len(said) + len(wanted)) if common else 0.0


@cache
def _rouge_tokeniser() -> Any:
    from rouge_score import tokenizers

    return tokenizers.DefaultTokenizer(use_stemmer=True)


@cache
def _bleu_scorer(tokeniser: str) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    # Effective order lets a word of two characters match in full. The official metrics lack it.
    return BLEU(lowercase=True, tokenize=tokeniser, effective_order=tokeniser == "zh")
