"""Words as the index has them."""

from functools import cache, lru_cache
from typing import Any

from solution.methods.words import FUNCTION_WORDS, words_of

_SHORTEST_CODE, _LONGEST_TERM = 3, 40


@cache
def analyser() -> Any:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    words = Tokenizer.regex(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
    builder = TextAnalyzerBuilder(words).filter(Filter.lowercase()).filter(Filter.ascii_fold())
    return (
        builder.filter(Filter.remove_long(3 * _LONGEST_TERM))
        .filter(Filter.stemmer("english"))
        .build()
    )


@lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    return tuple(analyser().analyze(text))


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in FUNCTION_WORDS]


def content_stems(text: str) -> set[str]:
    return set(stems(" ".join(content_words(text))))


def codes_in(text: str) -> list[str]:
    """Model numbers without their punctuation: kxt4820 for KX-T4820."""
    squeezed = ("".join(words_of(word)) for word in text.split() if not word.isalpha())
    return [
        code
        for code in squeezed
        if _SHORTEST_CODE <= len(code) <= _LONGEST_TERM and not code.isalpha()
    ]
