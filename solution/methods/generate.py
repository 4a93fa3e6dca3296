"""Generating by candidates: gather the model's samples and retrieved replies, then pick the best."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from solution.engine.contract import Prompt
from solution.methods.model import Model
from solution.methods.pace import samples_in_time
from solution.methods.sentences import sentences_of
from solution.methods.words import f1_of_counts, words_of

# Not after the number of an item in a list.
SENTENCE_END = re.compile(r"(?<!^\d)(?<!\n\d)[.!?…]+[\"”)]*(?=\s)|[。！？]+")
_TEMPERATURE = 0.8
_TOP_P = 0.9
_TOO_ALIKE = 0.7


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    source: str  # model, corpus, persona or stock


def sample_texts(
    model: Model,
    prompt: Prompt,
    count: int,
    max_tokens: int,
    temperature: float = _TEMPERATURE,
    reserved: float = 0.0,
) -> list[str]:
    """As many of `count` as leave `reserved` seconds before the deadline."""
    count = max(1, count // 4) if model.hurried else count
    count = samples_in_time(model, prompt, max_tokens, count, reserved)
    texts = model.sample(
        prompt, max_tokens, stop=("\n",), temperature=temperature, top_p=_TOP_P, count=count
    )
    return [text.strip() for text in texts if text.strip()]


def whole_sentences(text: str) -> str:
    """Without a last sentence that a token cap cut off, unless that is all there is."""
    ends = [found.end() for found in SENTENCE_END.finditer(f"{text} ")]
    return text[: ends[-1]].strip() if ends else text


def says_again(text: str, earlier: Iterable[str]) -> bool:
    """Whether it has a sentence of an earlier utterance, or nearly all the words of one."""
    said, utterances = _said(tuple(earlier))
    counts = Counter(words_of(text))
    sentences = (tuple(words_of(sentence)) for sentence in sentences_of(text))
    return any(len(words) > 3 and words in said for words in sentences) or any(
        f1_of_counts(counts, utterance) >= _TOO_ALIKE for utterance in utterances
    )


@lru_cache(maxsize=64)  # every candidate of a turn is held against the same texts
def _said(utterances: tuple[str, ...]) -> tuple[set[tuple[str, ...]], list[Counter[str]]]:
    sentences = {tuple(words_of(s)) for text in utterances for s in sentences_of(text)}
    return sentences, [Counter(words_of(text)) for text in utterances]


def distinct_candidates(candidates: Iterable[Candidate]) -> list[Candidate]:
    first_with_text: dict[str, Candidate] = {}
    for candidate in candidates:
        first_with_text.setdefault(candidate.text, candidate)
    return list(first_with_text.values())


class LikelyReply:
    """How likely each term is to be in the true reply, as a mixture of texts that resemble it."""

    def __init__(self) -> None:
        # A term's second use is a separate event from its first, which is how F1 and BLEU clip.
        self._chance: dict[tuple[str, int], float] = defaultdict(float)

    def add(self, texts: Sequence[Sequence[str]], weight: float) -> None:
        """`texts`, each a list of terms, share `weight` between them."""
        for terms in texts:
            for use in _uses(terms):
                self._chance[use] += weight / len(texts)

    def copy(self) -> "LikelyReply":
        other = LikelyReply()
        other._chance.update(self._chance)
        return other

    def expected_f1(self, terms: Sequence[str], reply_length: float) -> float:
        shared = sum(min(1.0, self._chance.get(use, 0.0)) for use in _uses(terms))
        return 2 * shared / (len(terms) + reply_length)


def distinct_n(texts: Iterable[Sequence[str]], n: int) -> float | None:
    """The share of all n-grams that are different ones."""
    grams = [tuple(terms[at : at + n]) for terms in texts for at in range(len(terms) - n + 1)]
    return len(set(grams)) / len(grams) if grams else None


def variety(texts: Sequence[Sequence[str]]) -> dict[str, float | None]:
    replies = len(set(map(tuple, texts))) / len(texts) if texts else None
    return {
        "distinct_1": distinct_n(texts, 1),
        "distinct_2": distinct_n(texts, 2),
        "distinct_replies": replies,
    }


def _uses(terms: Sequence[str]) -> list[tuple[str, int]]:
    return [(term, use) for term, count in Counter(terms).items() for use in range(count)]
