"""The dialogue methods with one stage taken out, by patching the product's own code."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import numpy as np

from solution.emotion.answerer import EmotionAnswerer
from solution.engine.contract import Capabilities, Message, Prompt, ScoreRequest, Scores
from solution.methods.model import Model
from solution.multiturn.select_answerer import SelectAnswerer
from solution.persona.chooser import Chooser
from solution.persona.knowledge import KnowledgeGraph
from solution.persona.verdicts import Verdict, Vetting
from solution.templates import Templates

_UNASKED = Prompt((Message("user", "This question is taken out."),))


@dataclass(frozen=True)
class Arm:
    patches: Sequence[Any] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)

    @contextmanager
    def applied(self) -> Iterator[None]:
        with ExitStack() as stack:
            for each in self.patches:
                stack.enter_context(each)
            yield


def _unasked(template: str) -> list[Any]:
    """Every answer to this template's question is as likely as another, and costs nothing."""
    render, ask = Templates.prompt, Model.score

    def prompt(self: Templates, name: str, /, **values: Any) -> Prompt:
        return _UNASKED if name == template else render(self, name, **values)

    def score(self: Model, requests: Sequence[ScoreRequest]) -> list[Scores]:
        if requests[0].prompt is not _UNASKED:
            return ask(self, requests)
        count = len(requests[0].continuations)
        return [Scores((0.0,) * count, (1,) * count) for _ in requests]

    return [patch.object(Templates, "prompt", prompt), patch.object(Model, "score", score)]


def _zero_shot() -> list[Any]:
    render = Templates.prompt

    def prompt(self: Templates, name: str, /, **values: Any) -> Prompt:
        return render(self, name, **values | {"plain": True})

    return [patch.object(Templates, "prompt", prompt)]


_NO_FACTS: Any = patch.object(KnowledgeGraph, "facts_for", lambda *_: [])
_IN_SAMPLED_ORDER = patch.object(Chooser, "ranked", lambda *given: dict.fromkeys(given[-1], 0.0))
_ALL_PASS = patch.object(Vetting, "verdict", lambda *_: Verdict())
_QUESTIONS = Vetting._questions
_ONE_QUESTION = patch.object(Vetting, "_questions", lambda *given: _QUESTIONS(*given)[:1])
_FIRST_CANDIDATE = patch.object(
    EmotionAnswerer, "_ranked", lambda _, wanted, candidates, shown: [(c, 0.0) for c in candidates]
)
_BY_OVERLAP = patch.object(Capabilities, "scores_any_text", False)
_NO_SIGNALS = patch.object(
    SelectAnswerer, "_match", lambda _, context, candidates, model: np.zeros(len(candidates))
)
_BY_THE_SCALE = patch("solution.social.judge._is_a_question", lambda *_: False)

ABLATIONS = {
    "persona": {
        "no-vetting": Arm([_ALL_PASS]),
        "no-second-question": Arm([_ONE_QUESTION]),
        # Vetting other candidates would cost as much again, so compare these with no-vetting.
        "no-vetting-or-expected-f1": Arm([_ALL_PASS, _IN_SAMPLED_ORDER]),
        "no-vetting-or-corpus": Arm([_ALL_PASS], {"corpus": None}),
        "no-vetting-or-facts": Arm([_ALL_PASS, _NO_FACTS]),
    },
    "reply": {
        "no-vetting": Arm([_BY_OVERLAP]),
        "no-examples": Arm(_zero_shot()),
    },
    "emotion": {
        "no-vetting": Arm([*_unasked("emotion/classify"), _FIRST_CANDIDATE]),
        "no-examples": Arm(_zero_shot()),
    },
    "select": {
        "no-corpus": Arm(settings={"corpus": None}),
        "no-signals": Arm([_NO_SIGNALS]),
        "no-model": Arm(_unasked("multiturn/transcript")),
    },
    "judge": {"no-question": Arm([_BY_THE_SCALE])},
}
