"""A reply that is grounded in the persona, the facts that follow from it, and the partner's words.

Few-shot transcripts, and an instruction not to claim the partner's interests, made replies worse.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from solution.engine.contract import Deadline, EngineTimeoutError, Prompt
from solution.engine.prompting.shortening import shorten_to_fit
from solution.engine.surrogates import without_surrogates
from solution.methods.encoder import Encoder, Vector
from solution.methods.generate import Candidate, distinct_candidates, sample_texts
from solution.methods.model import PARTIAL, SHORTENED, Model
from solution.methods.pace import UNVETTED, has_time_for, seconds_for
from solution.methods.pick import best_first
from solution.methods.words import share_of
from solution.notices import say_once
from solution.persona.chooser import Chooser, finished, tidy
from solution.persona.faults import fault_of, self_disclosures
from solution.persona.files import PersonaTurn
from solution.persona.knowledge import MOST_FACTS, KnowledgeGraph
from solution.persona.limits import within_limits
from solution.persona.metrics import topics_of
from solution.persona.verdicts import OFF_TOPIC, Verdict, Vetting, can_vet
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.runs.training_rows import TrainingExample
from solution.templates import Templates

# A seventh of the prompt track's 10,000 and 1,000 tokens for a dialogue.
API_INPUT_TOKENS = 1420
API_OUTPUT_TOKENS = 140
_STATEMENTS_SHOWN = 6
_REVELATIONS_SHOWN = 5
_CANDIDATES = 8
_FACT_TOKENS = 32
_PLAIN_TOKENS = 64
# Several times what the API is asked for.
_RESPONSE_CHARACTERS = 4000


@dataclass(frozen=True, slots=True)
class Grounding:
    statements: list[str]  # the most relevant first
    facts: list[str]
    revealed: list[str]  # by the partner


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

    def __init__(
        self, templates: Templates, chooser: Chooser, graph: KnowledgeGraph, encoder: Encoder | None
    ) -> None:
        super().__init__(templates)
        self._chooser, self._graph, self._encoder = chooser, graph, encoder
        self._inferred: dict[tuple[str, ...], list[str]] = {}
        self._vets = True

    def prepare(self, model: Model) -> None:
        self._vets = can_vet(self._templates, model)
        if not self._vets:
            say_once("this model cannot tell when a reply contradicts a persona, so it vets none")

    def answers(self, question: PersonaTurn, model: Model) -> Iterator[Answer]:
        question = _shortened(question, model)
        grounding = self.ground(question, model)
        yield self.choose(question, grounding, None)
        spoken = [len(utterance.text.split()) for utterance in question.dialogue] or [12]
        tokens = int(np.clip(2 * np.mean(spoken), 24, 64))
        prompt = self.prompt(question, grounding)
        vetting = Vetting(question, prompt, self._templates, model)
        reserved = vetting.seconds([question.last_heard]) if self._vets else 0.0
        needed = reserved + seconds_for(model, prompt, tokens, _CANDIDATES)
        if not grounding.facts and question.persona and not model.hurried:
            grounding = replace(grounding, facts=self._infer_facts(question.persona, model, needed))
            vetting = replace(vetting, prompt=self.prompt(question, grounding))
        written = sample_texts(model, vetting.prompt, _CANDIDATES, tokens, reserved=reserved)
        verdicts: dict[str, Verdict] = {}
        answer, ranked = self._chosen(question, grounding, written, verdicts)
        while answer.details["source"] == "model" and answer.output not in verdicts:
            yield replace(answer, marks=(*answer.marks, UNVETTED))
            if model.hurried or not (self._vets and (shortlist := vetting.shortlist(ranked))):
                return
            verdicts |= vetting.verdicts(shortlist)
            answer, ranked = self._chosen(question, grounding, written, verdicts)
        yield answer

    def training_examples(self, question: PersonaTurn, reference: str) -> Iterator[TrainingExample]:
        turn = within_limits(question)
        yield TrainingExample(self.prompt(turn, self.ground(turn)), tidy(reference))

    def ground(self, turn: PersonaTurn, model: Model | None = None) -> Grounding:
        """With a `model`, the encoder has half of its time."""
        turn = within_limits(turn)
        heard, used = topics_of(turn.last_heard), topics_of(" ".join(turn.said_by("B")))
        relevance = np.array(
            [share_of(t, heard) - 0.2 * share_of(t, used) for t in map(topics_of, turn.persona)]
        )
        relevance += self._cosines(turn, model)
        statements = [turn.persona[at] for at in best_first(relevance)[:_STATEMENTS_SHOWN]]
        linked = self._graph.facts_for(statements)
        facts = self._templates.lines("persona/linked_facts", facts=linked)
        return Grounding(
            statements, facts, self_disclosures(turn.said_by("A"))[-_REVELATIONS_SHOWN:]
        )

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
        """The answer, and the candidates that are left, by their expected F1."""
        candidates = [Candidate(finished(text), "model") for text in written or ()]
        faults = self._faults(turn, distinct_candidates(candidates), verdicts)
        fit = [candidate for candidate in candidates if faults[candidate] is None]
        # An irrelevant reply is still nearer than one that was written for no one.
        irrelevant = [candidate for candidate in candidates if faults[candidate] == OFF_TOPIC]
        left = fit or irrelevant or self._spare_candidates(turn, grounding)
        ranked = self._chooser.ranked(turn, left)
        # Overlap alone favours "me too", and picks a sensible reply no more often than chance.
        vetted = [candidate for candidate in ranked if candidate.text in verdicts]
        best = max(vetted, key=lambda c: verdicts[c.text].merit, default=next(iter(ranked)))
        details = {
            "source": best.source,
            "statements": grounding.statements,
            "facts": grounding.facts,
            "partner_revealed": grounding.revealed,
            "expected_f1": ranked[best],
            "drafts": len(candidates),
            "rejected": Counter(filter(None, map(faults.get, candidates))),
        }
        answer = Answer(best.text, details, () if fit or written is None else UNUSABLE)
        return answer, [candidate.text for candidate in ranked]

    def _cosines(self, turn: PersonaTurn, model: Model | None) -> Vector:
        if self._encoder and turn.persona and turn.last_heard:
            compare = partial(self._encoder.cosines, [turn.last_heard], turn.persona)
            if model is None:
                return np.asarray(compare()[0])
            try:
                return np.asarray(compare(Deadline.after(model.deadline.left / 2))[0])
            except EngineTimeoutError:
                model.marks.add(PARTIAL)
        return np.zeros(len(turn.persona))

    def _faults(
        self, turn: PersonaTurn, candidates: Sequence[Candidate], verdicts: Mapping[str, Verdict]
    ) -> dict[Candidate, str | None]:
        instruction = (
            self.prompt(turn, Grounding([], [], [])).messages[0].content if candidates else ""
        )
        faults = {d: fault_of(d, turn, instruction) if d.text else "cut_off" for d in candidates}
        return {
            candidate: fault or verdicts.get(candidate.text, Verdict()).fault
            for candidate, fault in faults.items()
        }

    def _spare_candidates(self, turn: PersonaTurn, grounding: Grounding) -> list[Candidate]:
        spare = [Candidate(tidy(reply), "corpus") for reply in self._chooser.neighbours(turn)]
        spare += [Candidate(tidy(s).rstrip(".") + ".", "persona") for s in grounding.statements[:2]]
        sound = [
            candidate for candidate in spare + self._stock if fault_of(candidate, turn) is None
        ]
        return sound or [Candidate(self.fallback(turn).output, "stock")]

    def _infer_facts(self, persona: list[str], model: Model, reserved: float) -> list[str]:
        if tuple(persona) not in self._inferred:
            prompt = self._templates.prompt("persona/infer_facts", persona=persona)
            if not has_time_for(model, reserved + seconds_for(model, prompt, _FACT_TOKENS)):
                return []
            # Facts are a luxury: they get part of the time, and being cut short is no timeout.
            brief = replace(model.within(model.deadline.left / 3), marks=set())
            lines = brief.generate(prompt, _FACT_TOKENS, stop=("\n\n",)).split("\n")
            facts = [tidy(line) for line in lines if line.strip().endswith(".")]
            if PARTIAL in brief.marks:
                return []
            # Small models copy the few-shot example or the persona, and neither is a new fact.
            shown = topics_of(prompt.as_text())
            new = [
                fact
                for fact in facts
                if fact.startswith(("I ", "My ")) and not topics_of(fact) <= shown
            ]
            self._inferred[tuple(persona)] = new[:MOST_FACTS]
        return self._inferred[tuple(persona)]


class PromptTrackAnswerer(Answerer[PersonaTurn]):
    """The prompt track's agent, with the engine playing the evaluator's API."""

    def __init__(self, agent: PersonaAnswerer) -> None:
        self._agent = agent

    def fallback(self, question: PersonaTurn) -> Answer:
        return self._agent.fallback(question)

    def answers(self, question: PersonaTurn, model: Model) -> Iterator[Answer]:
        question = _shortened(question, model)
        grounding = self._agent.ground(question, model)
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
