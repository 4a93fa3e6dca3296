"""Chinese text, and finding out whether a model can write it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from solution.engine.contract import EngineError, Prompt
from solution.engine.default_model import LAPTOP_MODEL
from solution.errors import ShoptalkError
from solution.files.conversations.reader import read_corpus
from solution.methods.corpus import Pair
from solution.methods.generate import SENTENCE_END, sample_texts, whole_sentences
from solution.methods.model import Model
from solution.methods.pick import likelihoods
from solution.notices import say_once
from solution.templates import Templates

_HAN = re.compile(r"[\u3400-\u9fff]")
_BROKEN = re.compile(r"[\ufffd\x00-\x1f\ue000-\uf8ff\u3040-\u30ff]|https?:|@|(.{2,8})\1{3}")
_LATIN = re.compile(r"[A-Za-z]")
_PROBE_TOKENS = 24
_SPEAKER = re.compile(r"^(?:[甲乙我]|回复|(?:回复)?@\w+)[:：]")
_IN_QUOTES = re.compile(r'^["“]([^"“”]*)["”]?$')
_CANDIDATES = 6
# At 0.8 the 3B model's Chinese is often ungrammatical.
_TEMPERATURE = 0.6
_REPLY_TOKENS, _PLAIN_TOKENS = 28, 48
_SHARE_FOR_CHOOSING = 0.25  # of the time that is left
_SURELY_UNCUT = 18  # characters
_BORROWED_RUN = 3  # characters
_MOST_QUOTED = 0.5  # of a candidate's characters
_MOST_TOKENS_A_CHARACTER = 1.2
_MOST_NATS_A_CHARACTER = 2.2


def unspaced(text: str) -> str:
    """Corpora come split into words or not, and must give the same result either way."""
    return "".join(text.split())


def has_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def is_chinese_reply(text: str) -> bool:
    han = len(_HAN.findall(text))
    return han > len(_LATIN.findall(text)) // 2 and han > 0 and not _BROKEN.search(text)


def bare_reply(written: str) -> str:
    """Without a speaker, quotation marks, or the part of a character at which a token cap fell."""
    return _IN_QUOTES.sub(r"\1", _SPEAKER.sub("", unspaced(written)).rstrip("\ufffd"))


def greedy_reply(model: Model, prompt: Prompt) -> str | None:
    """What --plain answers. None if it is not Chinese."""
    text = bare_reply(model.generate(prompt, _PLAIN_TOKENS, stop=("\n",)))
    text = whole_sentences(text) if len(text) > _SURELY_UNCUT else text
    return text if is_chinese_reply(text) else None


def chinese_samples(model: Model, prompt: Prompt) -> list[str]:
    """Distinct whole replies. Chat often has no full stop, so only a long text counts as cut off."""
    candidates = []
    reserved = _SHARE_FOR_CHOOSING * model.deadline.left
    for written in sample_texts(model, prompt, _CANDIDATES, _REPLY_TOKENS, _TEMPERATURE, reserved):
        text = bare_reply(written)
        if len(text) > _SURELY_UNCUT:
            text = whole_sentences(text) if SENTENCE_END.search(f"{text} ") else ""
        candidates.append(text)
    return list(filter(is_chinese_reply, dict.fromkeys(candidates)))


def least_quoting(candidates: list[str], context: Sequence[str]) -> list[str]:
    """Models say a turn back before they answer it. Those that do are kept only if all do."""
    return [text for text in candidates if not _quotes(text, context)] or candidates


def _quotes(text: str, context: Sequence[str]) -> bool:
    if any(len(turn) >= _BORROWED_RUN and turn in text for turn in context):
        return True
    said = "\n".join(context)
    runs = [text[at : at + _BORROWED_RUN] for at in range(len(text) - _BORROWED_RUN + 1)]
    quoted = {at + n for at, run in enumerate(runs) if run in said for n in range(_BORROWED_RUN)}
    return len(quoted) >= _MOST_QUOTED * len(text)


def session_pairs(path: Path, encoding: str | None = None) -> Iterator[Pair]:
    """Each Chinese utterance of a session file, with the one that it answers."""
    for conversation in read_corpus(path, encoding):
        said = list(map(unspaced, conversation.texts))
        yield from (Pair(a, b) for a, b in itertools.pairwise(said) if is_chinese_reply(b))


def writes_chinese(model: Model, templates: Templates) -> bool:
    """Ask for some, and where the engine can score, see whether everyday Chinese surprises the model."""
    try:
        if model.capabilities.scores_any_text:
            passage = templates.prompt("shared/chinese_passage").as_text()
            logprobs, tokens = likelihoods(
                model, [templates.prompt("shared/chinese_probe", topic=0)], [passage]
            )
            spells_in_bytes = tokens[0] > _MOST_TOKENS_A_CHARACTER * len(passage)
            if spells_in_bytes and -logprobs[0, 0] / len(passage) > _MOST_NATS_A_CHARACTER:
                return False
        prompts = (templates.prompt("shared/chinese_probe", topic=topic) for topic in range(3))
        texts = [
            unspaced(model.generate(prompt, _PROBE_TOKENS, stop=("\n",))).rstrip("\ufffd")
            for prompt in prompts
        ]
    except EngineError as error:
        raise ShoptalkError(f"the model failed when asked for Chinese: {error}") from error
    # Asked in English, a model may add a translation.
    return all(is_chinese_reply(SENTENCE_END.split(text)[0]) for text in texts)


def require_chinese(model: Model, templates: Templates, *, has_corpus: bool) -> bool:
    """Whether the model writes Chinese. If it does not, a corpus is the fallback."""
    if writes_chinese(model, templates):
        return True
    if not has_corpus:
        raise ShoptalkError(
            "this model does not write Chinese: give --corpus FILE to answer from, "
            f"or a model that does, such as --model {LAPTOP_MODEL}"
        )
    say_once("this model does not write Chinese, so replies come from the corpus")
    return False
