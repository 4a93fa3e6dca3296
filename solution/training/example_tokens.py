"""Examples as tokens, exactly as an engine would send them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from solution.engine.contract import EngineError
from solution.engine.prompting.tokenising import PromptTokeniser
from solution.runs.training_rows import TrainingExample


@dataclass(frozen=True, slots=True)
class Tokens:
    prompt: tuple[int, ...]
    answer: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.prompt) + len(self.answer)


class ExampleEncoder:
    def __init__(self, tokenizer: Any, context_length: int) -> None:
        self._prompts = PromptTokeniser(tokenizer, context_length - 1)
        self._longest_answer = (context_length - 1) // 2
        # An example is measured before it is trained on, and a recipe's weight repeats it.
        self.encode = cache(self._encode)

    def _encode(self, example: TrainingExample) -> Tokens:
        """A long prompt is shortened, as it is in answering."""
        prompt, [answer] = self._prompts.encode_with_continuations(example.prompt, [example.answer])
        return Tokens(prompt.ids, (*answer, *self._prompts.end_tokens()[-1:] * example.ends_turn))

    def fits(self, example: TrainingExample) -> bool:
        """An answer that was cut would teach the model to stop in mid-sentence."""
        try:
            return 0 < len(self.encode(example).answer) < self._longest_answer
        except EngineError:
            return False
