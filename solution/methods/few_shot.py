"""Choosing few-shot examples: the labelled texts that are nearest to the input."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from solution.methods.encoder import Vector
from solution.methods.words import words_of
from solution.notices import say_once

Example = TypeVar("Example")
Unwanted = Callable[[Example], bool] | None

_CHARACTERS_COMPARED = 2000


class SpellingIndex:
    """TF-IDF of character n-grams, which needs no model and no tokeniser for the language."""

    def __init__(self, texts: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._vectoriser = TfidfVectorizer(analyzer=_ngrams, sublinear_tf=True, dtype=np.float32)
        self._columns = self._vectoriser.fit_transform(texts).T.tocsr()

    def similarities(self, text: str) -> Vector:
        row = self._vectoriser.transform([text]) @ self._columns
        return np.asarray(row.toarray()[0], dtype=np.float64)


class ExampleBank(Generic[Example]):
    """Examples are found by their `texts`. `sizes` are their lengths in a prompt, in characters."""

    def __init__(
        self,
        examples: Sequence[Example],
        texts: Sequence[str],
        sizes: Sequence[int],
        groups: Sequence[str] = (),
        *,
        most: int = 6,
        characters: int = 2400,
    ) -> None:
        self._examples = examples
        self._index, self._sizes = SpellingIndex(texts), np.array(sizes)
        self._most, self._characters = most, characters
        if min(sizes) > characters:
            say_once(f"no labelled row is shown to the model: all are over {characters} characters")
        self._groups = np.array(groups or [""] * len(texts))
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, text in enumerate(texts):
            self._places[_plain(text)].append(place)

    def nearest(
        self, text: str, group: str = "", unless: Unwanted[Example] = None
    ) -> list[Example]:
        return [self._examples[place] for place in self.places(text, group, unless)]

    def by_similarity(self, text: str) -> Iterator[Example]:
        """All but the text itself, the nearest first."""
        itself = self._places.get(_plain(text), [])
        ranked = np.argsort(-self._index.similarities(text), kind="stable")
        return (self._examples[place] for place in ranked if place not in itself)

    def places(
        self, text: str, group: str = "", unless: Unwanted[Example] = None
    ) -> tuple[int, ...]:
        """Of the nearest examples, in a prompt's order: the nearest of all stands last.

        The others keep the order of their file, so that inputs with examples in common have a
        prefix in common. Sorting the work by this tuple puts those inputs side by side.
        """
        chosen = self._nearest_first(text, group, unless)
        return (*sorted(chosen[1:]), *chosen[:1])

    def _nearest_first(self, text: str, group: str, unless: Unwanted[Example]) -> list[int]:
        """Its own group's come before others. Never the text itself, whose label is the answer."""
        scores = self._index.similarities(text) + (self._groups == group)
        scores[self._places.get(_plain(text), [])] = -np.inf
        chosen: list[int] = []
        room = self._characters
        while len(chosen) < self._most:
            scores[self._sizes > room] = -np.inf
            if scores[best := int(scores.argmax())] == -np.inf:
                break
            scores[best] = -np.inf
            if not (unless and unless(self._examples[best])):
                chosen.append(best)
                room -= self._sizes[best]
        return chosen


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _ngrams(text: str) -> list[str]:
    words = [f" {word} " for word in words_of(text[:_CHARACTERS_COMPARED])]
    grams = [w[at : at + n] for w in words for n in (3, 4, 5) for at in range(len(w) - n + 1)]
    return grams or [""]  # the vectoriser refuses an empty vocabulary
