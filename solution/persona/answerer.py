"""A reply that is grounded in the persona and the facts that follow from it.

Unless a long persona is cut, the system prompt is the same at every turn, and stays in the KV cache.
It leaves out what the partner has said of themselves, which models took for their own. Few-shot
transcripts, and an instruction not to claim the partner's interests, made replies worse. Facts that
the model inferred from the persona gained nothing.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from solution.engine.contract import Prompt
from solution.engine.prompting.shortening import shorten_to_fit
from solution.engine.surrogates import without_surrogates
from solution.methods.generate import Candidate, distinct_candidates, sample_texts
from solution.methods.model import SHORTENED, Model
from solution.methods.pace import has_time_for
from solution.notices import say_once
from solution.persona.chooser import Chooser, finished, tidy, without_own_name
from solution.persona.faults import fault_of
from solution.persona.files import PersonaTurn
from solution.persona.knowledge import KnowledgeGraph
from solution.persona.limits import nearest_statements, within_limits
from solution.persona.verdicts import OFF_TOPIC, UNVETTED, Verdict, Vetting, can_vet
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.runs.training_rows import TrainingExample
from solution.templates import Templates

# A seventh of the prompt track's 10,000 and 1,000 tokens for a dialogue.
API_INPUT_TOKENS = 1420
API_OUTPUT_TOKENS = 140
_STATEMENTS_SHOWN = 20  # the challenge has up to 19
_CANDIDATES = 8
_ENOUGH_VETTED = 3  # to settle for a doubtful pass
_PLAIN_TOKENS = 64
# Several times what the API is asked for.
_RESPONSE_CHARACTERS = 4000


@dataclass(frozen=True, slots=True)
class Grounding:
    statements: list[str]
    facts: list[str]


class _WithStockReplies(Answerer[PersonaTurn]):
    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._stock = [
            Candidate(line, "stock") for line in templates.lines("persona/stock_replies")
        ]

    def fallback(self, question: PersonaTurn) -> Answer:
        candidate = self._stock[len(question.dialogue) // 2 % len(self._stock)]
        return Answer(candidate.text, {"source": candidate.source})


class PersonaAnswerer(_WithStockReplies):
    """The prompt track's agent calls `ground`, `api_prompt` and `choose` itself, so each keeps the limits."""

    def __init__(self, templates: Templates, chooser: Chooser, graph: KnowledgeGraph) -> None:
        super().__init__(templates)
        self._chooser, self._graph = chooser, graph
        self._vets = True

    def prepare(self, model: Model) -> None:
        self._vets = can_vet(self._templates, model)
        if not self._vets:
            say_once("this model cannot tell when a reply contradicts a persona, so it vets none")

    def answers(self, question: PersonaTurn, model: Model) -> Iterator[Answer]:
        question = _shortened(question, model)
        grounding = self.ground(question)
        yield self.choose(question, grounding, None)
        spoken = [len(utterance.text.split()) for utterance in question.dialogue] or [12]
        tokens = int(np.clip(2.5 * np.mean(spoken), 32, 64))
        vetting = Vetting(question, self._templates, model)
        reserved = vetting.seconds(question.last_heard) if self._vets else 0.0
        prompt = self.prompt(question, grounding)
        written = sample_texts(model, prompt, _CANDIDATES, tokens, reserved=reserved)
        verdicts: dict[str, Verdict] = {}
        while True:
            answer, unread = self._chosen(question, grounding, written, verdicts)
            verdict = verdicts.get(answer.output)
            is_vetted = verdict or answer.details["source"] != "model"
            yield answer if is_vetted else replace(answer, marks=(*answer.marks, UNVETTED))
            is_settled = verdict and (verdict.is_clear or len(verdicts) >= _ENOUGH_VETTED)
            if is_settled or not (unread and self._vets) or model.hurried:
                return
            if not has_time_for(model, vetting.seconds(unread[0])):
                return
            verdicts[unread[0]] = vetting.verdict(unread[0])

    def training_examples(self, question: PersonaTurn, reference: str) -> Iterator[TrainingExample]:
        turn = within_limits(question)
        yield TrainingExample(self.prompt(turn, self.ground(turn)), tidy(reference))

    def ground(self, turn: PersonaTurn) -> Grounding:
        turn = within_limits(turn)
        nearest = nearest_statements(turn.persona, turn.last_heard)[:_STATEMENTS_SHOWN]
        statements = [statement for statement in turn.persona if statement in nearest]
        linked = self._graph.facts_for(statements)
        return Grounding(statements, self._templates.lines("persona/linked_facts", facts=linked))

    def choose(
        self, turn: PersonaTurn, grounding: Grounding, written: Sequence[str] | None
    ) -> Answer:
        """`written` is None before the model has been asked."""
        return self._chosen(within_limits(turn), grounding, written, {})[0]

    def api_prompt(self, turn: PersonaTurn, grounding: Grounding) -> Prompt:
        """One call that asks for three candidates, within a turn's share of the prompt track's tokens."""
        prompt = self.prompt(within_limits(turn), grounding, 3)
        return prompt if _fits_api(prompt) else shorten_to_fit(prompt, _fits_api)

    def prompt(self, turn: PersonaTurn, grounding: Grounding, replies: int = 1) -> Prompt:
        history = alternating(turn)
        return self._templates.prompt(
            "persona/reply", grounding=grounding, history=history, replies=replies
        )

    def _chosen(
        self,
        turn: PersonaTurn,
        grounding: Grounding,
        written: Sequence[str] | None,
        verdicts: Mapping[str, Verdict],
    ) -> tuple[Answer, list[str]]:
        """The answer, and the model's candidates that are still to be vetted, by expected F1."""
        texts = (without_own_name(text, turn.persona) for text in written or ())
        candidates = [Candidate(finished(text), "model") for text in texts]
        faults = self._faults(turn, distinct_candidates(candidates), verdicts)
        fit = [candidate for candidate in candidates if faults[candidate] is None]
        # An irrelevant reply is still nearer than one that was written for no one.
        irrelevant = [candidate for candidate in candidates if faults[candidate] == OFF_TOPIC]
        left = fit or irrelevant or self._spare_candidates(turn, grounding)
        ranked = self._chooser.ranked(turn, left)
        vetted = [candidate for candidate in ranked if candidate.text in verdicts]
        best = max(vetted, key=lambda c: verdicts[c.text].merit, default=next(iter(ranked)))
        details = {
            "source": best.source,
            "statements": grounding.statements,
            "facts": grounding.facts,
            "expected_f1": ranked[best],
            "drafts": len(candidates),
            "rejected": Counter(filter(None, map(faults.get, candidates))),
        }
        answer = Answer(best.text, details, () if fit or written is None else UNUSABLE)
        return answer, [c.text for c in ranked if c.source == "model" and c.text not in verdicts]

    def _faults(
        self, turn: PersonaTurn, candidates: Sequence[Candidate], verdicts: Mapping[str, Verdict]
    ) -> dict[Candidate, str | None]:
        instruction = self.prompt(turn, Grounding([], [])).messages[0].content if candidates else ""
        faults = {d: fault_of(d, turn, instruction) if d.text else "cut_off" for d in candidates}
        return {
            candidate: fault or verdicts.get(candidate.text, Verdict()).fault
            for candidate, fault in faults.items()
        }

    def _spare_candidates(self, turn: PersonaTurn, grounding: Grounding) -> list[Candidate]:
        spare = [Candidate(tidy(reply), "corpus") for reply in self._chooser.neighbours(turn)]
        nearest = nearest_statements(grounding.statements, turn.last_heard)[:2]
        spare += [Candidate(tidy(s).rstrip(".") + ".", "persona") for s in nearest]
        sound = [
            candidate for candidate in spare + self._stock if fault_of(candidate, turn) is None
        ]
        return sound or [Candidate(self.fallback(turn).output, "stock")]


class PromptTrackAnswerer(Answerer[PersonaTurn]):
    """The prompt track's agent, with the engine playing the evaluator's API."""

    def __init__(self, agent: PersonaAnswerer) -> None:
        self._agent = agent

    def fallback(self, question: PersonaTurn) -> Answer:
        return self._agent.fallback(question)

    def answers(self, question: PersonaTurn, model: Model) -> Iterator[Answer]:
        question = _shortened(question, model)
        grounding = self._agent.ground(question)
        yield self._agent.choose(question, grounding, None)
        response = model.generate(self._agent.api_prompt(question, grounding), API_OUTPUT_TOKENS)
        answer = self._agent.choose(question, grounding, candidates_in(response))
        yield replace(answer, details={**answer.details, "api_response": response})


class PlainPersonaAnswerer(_WithStockReplies):
    def answers(self, question: PersonaTurn, model: Model) -> Iterator[Answer]:
        yield (stock := self.fallback(question))
        prompt = self._templates.prompt(
            "persona/plain", persona=question.persona, history=alternating(question)
        )
        text = finished(model.generate(prompt, _PLAIN_TOKENS, stop=("\n",)))
        yield Answer(text, {"source": "model"}) if text else replace(stock, marks=UNUSABLE)


def candidates_in(response: str) -> list[str]:
    lines = without_surrogates(response[:_RESPONSE_CHARACTERS]).split("\n")
    return [line for line in map(str.strip, lines) if line and not line.endswith(":")]


def alternating(turn: PersonaTurn) -> list[tuple[bool, str]]:
    """(is ours, text), with a speaker's successive utterances joined, as chat templates require."""
    runs = itertools.groupby(turn.dialogue, lambda utterance: utterance.persona_id == "B")
    return [(ours, " ".join(utterance.text for utterance in run)) for ours, run in runs]


def _shortened(turn: PersonaTurn, model: Model) -> PersonaTurn:
    limited = within_limits(turn)
    if limited is not turn:
        model.marks.add(SHORTENED)
    return limited


def _fits_api(prompt: Prompt) -> bool:
    """The evaluator's tokeniser is not known, so this counts high: English runs to 4 bytes a token."""
    return (
        sum(len(message.content.encode()) / 3 + 5 for message in prompt.messages)
        <= API_INPUT_TOKENS
    )
