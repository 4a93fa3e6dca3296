"""Greedy decoding that guesses ahead from the prompt, since answers often copy from it.

A step is bound by reading the weights, so checking a few guesses costs little more than one token.
transformers' own version guesses from the first match, which is in a worked example.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from solution.engine.backends.transformers.prefix_cache import Ids
from solution.engine.backends.transformers.reading import TorchReader

_LONGEST_MATCH = 4
_GUESSES = (0, 2, 4, 6, 7)  # by the length of the match, since a short one is seldom a copy


def greedy_tokens(reader: TorchReader, cache: Any, prompt: Ids, most: int) -> Iterator[int]:
    """`cache` has read all but the last token of `prompt`."""
    tokens = list(prompt)
    while (room := len(prompt) + most - len(tokens)) > 0:
        guesses = _guess(tokens)[: room - 1]
        best = reader.next_tokens([tokens[-1], *guesses], cache)
        right = next((at for at, guess in enumerate(guesses) if guess != best[at]), len(guesses))
        if right < len(guesses):
            cache.crop(right - len(guesses))
        tokens += best[: right + 1]
        yield from best[: right + 1]


def _guess(tokens: Sequence[int]) -> Sequence[int]:
    """What followed the latest of the longest earlier matches of the last tokens."""
    longest, after = 0, len(tokens)
    for end in range(len(tokens) - 2, _LONGEST_MATCH, -1):
        length = 0
        while length < _LONGEST_MATCH and tokens[end - length] == tokens[-1 - length]:
            length += 1
        if length > longest:
            longest, after = length, end + 1
    return tokens[after : after + _GUESSES[longest]]
