"""ShopBench's metrics for one sample, equal to the official ones with their oddities."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from solution.methods.encoder import load_encoder
from solution.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

ENCODER_OF = {
    "sent-transformer": ENGLISH_ENCODER,
    "multilingual-sent-transformer": MULTILINGUAL_ENCODER,
}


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
    if metric == "rougel":
        return float(_rouge_scorer().score_multi(references, prediction)["rougeL"].fmeasure)
    first_line = prediction.lstrip("\n").split("\n")[0]
    scorer = _bleu_scorer({"bleu": "13a", "jp-bleu": "ja-mecab"}[metric])
    return float(scorer.corpus_score([first_line], [[text] for text in references]).score / 100)


def entity_counts(predicted: Sequence[str], reference: Sequence[str]) -> tuple[int, int, int]:
    """Right, wrong and missed. Only predictions are stripped, and a repeat is wrong."""
    right = len(
        {entity.lower().strip() for entity in predicted} & {entity.lower() for entity in reference}
    )
    return right, len(predicted) - right, len(reference) - right


def _ndcg(order: Sequence[int], relevances: Sequence[float]) -> float:
    # Item 0 wraps round to the last item, as it does officially.
    ranked = [
        relevances[item - 1] if item <= len(relevances) else 0 for item in order[: len(relevances)]
    ]
    ideal = _discounted_gain(sorted(relevances, reverse=True))
    return _discounted_gain(ranked) / ideal if ideal else 0.0


def _discounted_gain(relevances: Sequence[float]) -> float:
    return sum(
        (math.pow(2, gain) - 1) / math.log2(place) for place, gain in enumerate(relevances, 2)
    )


@cache
def _rouge_scorer() -> Any:
    from rouge_score import rouge_scorer, tokenizers

    return rouge_scorer.RougeScorer(
        ["rougeL"], tokenizer=tokenizers.DefaultTokenizer(use_stemmer=True)
    )


@cache
def _bleu_scorer(tokeniser: str) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(lowercase=True, tokenize=tokeniser)
