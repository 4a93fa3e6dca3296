"""`UserAgent`, for both versions of the persona challenge's evaluator and both of its tracks."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from solution.errors import InputError
from solution.files.records import describe_invalid
from solution.persona.answerer import API_OUTPUT_TOKENS, candidates_in
from solution.persona.files import PersonaTurn
from solution.persona.task import PERSONA, PersonaSettings, persona_answerer
from solution.runs.family import Prediction
from solution.runs.solver import Solver
from solution.submission.config import find_config
from solution.submission.shopbench import warn_of_fallbacks

# The evaluator allows 300 s to load, and transformers needs the rest if vLLM does not start.
_VLLM_SECONDS = 210.0


class _EvaluatedSettings(PersonaSettings):
    has_fixed_deadline = True


class UserAgent:
    """It keeps nothing between calls, since the evaluator sends each conversation whole and with no id."""

    def __init__(self, **settings: Any) -> None:
        chosen = _EvaluatedSettings.load(settings.pop("config", None) or find_config(), **settings)
        self._solver = (
            None
            if chosen.prompt_track
            else Solver[PersonaTurn].start(PERSONA, chosen, failover_after=_VLLM_SECONDS)
        )
        self._without_model = persona_answerer(chosen) if chosen.prompt_track else None
        self.close = weakref.finalize(self, self._solver.close if self._solver else lambda: None)
        self.last_predictions: list[Prediction] = []

    @property
    def backend(self) -> dict[str, str]:
        return self._solver.backend if self._solver else {}

    def generate_responses(
        self, test_data: Sequence[Mapping[str, Any]], api_responses: Sequence[Any] | None = None
    ) -> Any:
        """A list of strings for the early evaluator, which gives no `api_responses`; else the later one's dict."""
        try:
            turns = [PersonaTurn.model_validate(conversation) for conversation in test_data]
        except ValidationError as error:
            raise InputError(f"a conversation's {describe_invalid(error)}") from None
        if self._without_model and turns and api_responses is not None and not len(api_responses):
            prompts = [
                self._without_model.api_prompt(turn, self._without_model.ground(turn))
                for turn in turns
            ]
            messages = [
                [{"role": m.role, "content": m.content} for m in prompt.messages]
                for prompt in prompts
            ]
            return _handshake(True, messages, API_OUTPUT_TOKENS, [""] * len(turns))
        self.last_predictions = self._predict(turns, api_responses or [])
        warn_of_fallbacks(self.last_predictions)
        replies = [prediction.output for prediction in self.last_predictions]
        return (
            replies if api_responses is None else _handshake(False, [""] * len(turns), 0, replies)
        )

    def _predict(self, turns: list[PersonaTurn], api_responses: Sequence[Any]) -> list[Prediction]:
        if self._solver:
            return self._solver.solve_in_order(turns, patient=False)
        assert self._without_model
        # The shape is not documented: it may be an entry for each conversation, or a list of those for each call.
        if (
            len(api_responses) != len(turns)
            and api_responses
            and isinstance(api_responses[-1], list)
        ):
            api_responses = api_responses[-1]
        texts = (
            list(map(_text_in, api_responses))
            if len(api_responses) == len(turns)
            else [""] * len(turns)
        )
        answers = (
            self._without_model.choose(turn, self._without_model.ground(turn), candidates_in(text))
            for turn, text in zip(turns, texts, strict=True)
        )
        return [
            Prediction(at, a.output, marks=a.marks, details=a.details)
            for at, a in enumerate(answers)
        ]


def _handshake(
    use_api: bool, prompts: list[Any], tokens: int, replies: list[str]
) -> dict[str, Any]:
    return {
        "use_api": use_api,
        "prompts": prompts,
        "max_generated_tokens": [tokens] * len(prompts),
        "final_responses": replies,
    }


def _text_in(response: Any) -> str:
    """From a string, a chat message, a chat completion, or a list that ends with one of those."""
    if isinstance(response, str):
        return response
    if isinstance(response, list | tuple):
        return _text_in(response[-1]) if response else ""
    for name in ("choices", "message", "content", "text", "response"):
        if (
            inner := response.get(name)
            if isinstance(response, Mapping)
            else getattr(response, name, None)
        ):
            return _text_in(inner)
    return ""
