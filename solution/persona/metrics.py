"""Word F1 and BLEU-4 as the challenge computes them, and how much of the persona a reply uses."""

import re
import string
from collections import Counter

from solution.methods.words import f1_of_counts, stems_of

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def normalised_words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", _PUNCTUATION.sub(" ", text.lower())).split()


def word_f1(reply: str, reference: str) -> float:
    return f1_of_counts(Counter(normalised_words(reply)), Counter(normalised_words(reference)))


def bleu4(reply: str, reference: str) -> float:
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    # Split at single spaces, as the challenge does, so an empty text is one empty word.
    said, wanted = (" ".join(normalised_words(text)).split(" ") for text in (reply, reference))
    return float(
        sentence_bleu([wanted], said, smoothing_function=SmoothingFunction(epsilon=1e-12).method1)
    )


def uses_persona(reply: str, persona: list[str]) -> bool:
    return bool(topics_of(reply) & topics_of(" ".join(persona)))


_EVERYDAY = stems_of(
    """like love enjoy really very much lot good great nice cool well yes yeah no not don didn oh ok okay
    thanks thank hi hello hey too about all some any get got go going know think want sure sorry hear
    sound sounds fun awesome wow lol favorite time day today now doing thing things one out up more
    always never sometimes right interesting fine bad pretty hope see try bet"""
)


def topics_of(text: str) -> set[str]:
    """Content words, less those of any small talk."""
    return stems_of(text) - _EVERYDAY
