"""How often the labelled rows hold a phrase, and how often it was a field's value there.

A network generalises, and forgets that this shop writes "Oral-B" and not "Oral-B Genius".
"""

import math
import re
from collections import Counter
from collections.abc import Iterable

from solution.methods.specialists.stored import LabelledText

_LONGEST_PHRASE = 8
_MOST_WORDS = 100_000  # bounds the memory; with more rows than this, the network knows enough
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_WORD = re.compile(r"[^\W\d\u3040-\u9fff]+|\S")


class Lexicon:
    def __init__(self, examples: Iterable[LabelledText]) -> None:
        # Each is counted under the row's group, and under None for all the rows.
        self._seen: dict[str | None, Counter[str]] = {}
        self._labelled: Counter[tuple[str | None, str, str]] = Counter()
        room = _MOST_WORDS
        for example in examples:
            words = _words(example.text)
            if (room := room - len(words)) < 0:
                break
            phrases = {
                " ".join(words[start : start + length])
                for start in range(len(words))
                for length in range(1, _LONGEST_PHRASE + 1)
            }
            values = [(field, " ".join(_words(v))) for field, v in example.labels.items() if v]
            for group in {example.group, None}:
                self._seen.setdefault(group, Counter()).update(phrases)
                self._labelled.update((group, *value) for value in values)

    def evidence(self, group: str | None, field: str, value: str) -> list[float]:
        words = _words(value)
        phrase = " ".join(words)
        labelled = self._labelled[group, field, phrase]
        seen = max(labelled, self._seen[group][phrase] if group in self._seen else 0)
        counts = (labelled, seen - labelled, len(words))
        return [labelled > 0, seen > 0, *map(math.log1p, counts)]


def _words(text: str) -> list[str]:
    """All numbers count as one, so that "12 oz" speaks for "16 oz"."""
    return _WORD.findall(_NUMBER.sub("0", text.casefold()))
