"""What a task gives fine-tuning: the prompts that it sends, each with the right reply."""

from collections.abc import Iterable
from dataclasses import dataclass

from solution.engine.contract import Prompt
from solution.methods.words import words_of

NOT_IN_TEXT = "its answer is not in its text"
NOT_SHOWN = "its answer is not among the options shown"
NO_ANSWER = "it has no answer"
NO_REQUEST = "it is answered without the model"


@dataclass(frozen=True, slots=True)
class TrainingExample:
    prompt: Prompt
    answer: str
    ends_turn: bool = True  # false for labels, and for a reply that a stop string ends


class UntrainableError(Exception):
    """A row that teaches nothing. The message ends the sentence "left out, because"."""


@dataclass(frozen=True, slots=True)
class TrainingRow:
    """A row's examples stay together, so that a split keeps it on one side."""

    examples: tuple[TrainingExample, ...]
    keys: frozenset[str]  # rows that share one are about the same thing, however they are worded
    group: str = ""  # a cap draws evenly from a file's groups
    fault: str = ""  # why it has no examples

    @classmethod
    def of(
        cls, examples: Iterable[TrainingExample], texts: Iterable[str], group: str = ""
    ) -> "TrainingRow":
        keys = frozenset(filter(None, (" ".join(words_of(text)) for text in texts)))
        try:
            found = tuple(examples)
        except UntrainableError as fault:
            return cls((), keys, group, str(fault))
        return cls(found, keys, group, "" if found else NO_REQUEST)


def yes_or_no(prompt: Prompt, is_yes: bool) -> TrainingExample:
    return TrainingExample(prompt, "Yes" if is_yes else "No", ends_turn=False)
