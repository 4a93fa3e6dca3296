"""Speculative decoding by prompt lookup, since answers often copy from their prompt.

A small step is bound by reading the weights, so checking a few guesses costs little more than one
token. transformers' own version guesses from the first match, which is in a few-shot example.
"""

from collections.abc import Sequence

_LONGEST_MATCH = 4
_GUESSES = (0, 2, 4, 6, 7)  # by the length of the match, since a short one is seldom a copy


def guess_next(tokens: Sequence[int]) -> Sequence[int]:
    """What followed the latest of the longest earlier matches of the last tokens."""
    longest, after = 0, len(tokens)
    for end in range(len(tokens) - 2, _LONGEST_MATCH, -1):
        length = 0
        while length < _LONGEST_MATCH and tokens[end - length] == tokens[-1 - length]:
            length += 1
        if length > longest:
            longest, after = length, end + 1
    return tokens[after : after + _GUESSES[longest]]
