"""Making a prompt fit the context, without losing its instruction or its options."""

from collections.abc import Callable
from dataclasses import replace

from solution.engine.contract import EngineError, Message, Prompt

_GAP = " … "
_SHORTEST_PASSAGE = 24


def shorten_to_fit(prompt: Prompt, fits: Callable[[Prompt], bool]) -> Prompt:
    """Cut the longest bodies first; if that is not enough, cut whole messages."""
    whole_messages = tuple(message.content for message in prompt.messages)
    for passages in (prompt.bodies, whole_messages):
        if passages and fits(_capped(prompt, passages, _SHORTEST_PASSAGE)):
            fitting, too_long = _SHORTEST_PASSAGE, max(map(len, passages))
            while too_long - fitting > 8:
                cap = (fitting + too_long) // 2
                if fits(_capped(prompt, passages, cap)):
                    fitting = cap
                else:
                    too_long = cap
            return _capped(prompt, passages, fitting)
    raise EngineError("the prompt cannot be shortened to fit; raise --context-length")


def cut_middle(text: str, length: int) -> str:
    """Instructions stand at the start or the end of a passage, so the middle goes."""
    if len(text) <= length:
        return text
    kept = length - len(_GAP)
    return text[: kept - kept // 2] + _GAP + text[len(text) - kept // 2 :]


def _capped(prompt: Prompt, passages: tuple[str, ...], cap: int) -> Prompt:
    too_long = sorted((text for text in passages if len(text) > cap), key=len, reverse=True)
    messages = []
    for message in prompt.messages:
        content = message.content
        for passage in too_long:
            content = content.replace(passage, cut_middle(passage, cap))
        messages.append(Message(message.role, content))
    return replace(prompt, messages=tuple(messages))
