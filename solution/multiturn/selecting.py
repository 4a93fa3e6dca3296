"""The true reply among candidates."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from solution.methods.chinese import has_chinese, unspaced, writes_chinese
from solution.methods.encoder import Vector
from solution.methods.fusion import Signals, fuse
from solution.methods.model import Model
from solution.methods.pick import label_logprobs, one_token_labels, softmax
from solution.multiturn.matching import Matcher
from solution.notices import say_once
from solution.runs.family import Answer, Answerer
from solution.templates import Templates

WEIGHTS_FILE = Path(__file__).with_name("select_weights.json")


@dataclass(frozen=True, slots=True)
class Choices:
    context: list[str]
    candidates: list[str]


class SelectAnswerer(Answerer[Choices]):
    def __init__(self, templates: Templates, matcher: Matcher | None) -> None:
        """With no matcher this is plain prompting."""
        self._templates, self._matcher = templates, matcher
        self._weights: dict[str, float] = orjson.loads(WEIGHTS_FILE.read_bytes())
        self._reads_chinese = True

    def prepare(self, model: Model) -> None:
        self._reads_chinese = self._matcher is None or writes_chinese(model, self._templates)
        if not self._reads_chinese:
            say_once("this model does not know Chinese, so Chinese replies are selected without it")

    def answers(self, question: Choices, model: Model) -> Iterator[Answer]:
        is_chinese = any(map(has_chinese, question.context + question.candidates))
        context, candidates = (
            [unspaced(text) if is_chinese else text for text in texts]
            for texts in (question.context, question.candidates)
        )
        signals = self._matcher.signals(context, candidates) if self._matcher else {}
        matching = fuse(signals, self._weights, len(candidates))
        yield _answer(matching, {"matching": matching})
        if self._reads_chinese or not is_chinese:
            labels = one_token_labels(range(len(candidates)))
            prompt = self._templates.prompt(
                "multiturn/select", context=context, options=zip(labels, candidates, strict=True)
            )
            logprobs = np.maximum(label_logprobs(model, prompt, labels), -20.0)
            yield _answer(matching + logprobs, {"matching": matching, "label": logprobs})


def _answer(scores: Vector, signals: Signals) -> Answer:
    shown = {name: values.round(2).tolist() for name, values in signals.items()}
    details = {
        "source": "+".join(signals),
        "confidence": round(float(softmax(scores).max()), 3),
        "signals": shown,
    }
    return Answer(int(scores.argmax()), details)
