"""Examples as tokens, exactly as an engine would send them, with loss on the answer only."""

from collections.abc import Iterable
from typing import Any

from solution.engine.prompting.tokenising import PromptTokeniser
from solution.training.training_examples import TrainingExample

IGNORED = -100


def encode_examples(
    examples: Iterable[TrainingExample], tokenizer: Any, context_length: int
) -> list[dict[str, list[int]]]:
    prompts = PromptTokeniser(tokenizer, context_length - 1)
    end_of_turn = _end_of_turn(tokenizer)
    encoded = []
    for example in examples:
        prompt, [ending] = prompts.encode_with_continuations(example.prompt, [example.answer])
        answer = [*ending, end_of_turn] if example.ends_turn else list(ending)
        ids = [*prompt.ids, *answer]
        encoded.append(
            {
                "input_ids": ids,
                "attention_mask": [1] * len(ids),
                "labels": [IGNORED] * len(prompt.ids) + answer,
            }
        )
    return encoded


def _end_of_turn(tokenizer: Any) -> int:
    """What the chat template puts after a reply, which is not always the end-of-text token."""
    if tokenizer.chat_template:
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "§"}]
        after = tokenizer.apply_chat_template(turns, tokenize=False).rpartition("§")[2]
        added = set(tokenizer.get_added_vocab().values())
        for token in tokenizer.encode(after, add_special_tokens=False):
            if token in added:
                return int(token)
    return int(tokenizer.eos_token_id)
