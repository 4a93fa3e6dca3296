"""Scoring each agent of an episode on each dimension, each under a deadline of its own.

Reasoning comes after the score: written first, it lowered the agreement with people.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from solution.engine.contract import EngineError, EngineTimeoutError, Prompt, Scoring
from solution.methods.generate import SENTENCE_END, whole_sentences
from solution.methods.meter import Meter
from solution.methods.model import PARTIAL, Model
from solution.methods.rate import Rating, rate, rate_by_questions
from solution.notices import say_once
from solution.runs.admission.dispatcher import Dispatcher, SampleJob
from solution.runs.family import FALLBACK, Answer, Answerer, Status
from solution.social.contrasts import weakness_of
from solution.social.dimensions import Dimension, built_in_dimensions, rubric_of
from solution.social.episodes import AgentProfile, Episode
from solution.templates import Templates

_REASONING_TOKENS = 56
_PLAIN_TOKENS = 8
# What a judgement adds to the episode, which the engine has cached by then.
_JUDGEMENT_CHARACTERS = 600

Judged = dict[str, Any] | None
Verdicts = list[dict[str, Judged]]


@dataclass
class Judge(Answerer[Episode]):
    templates: Templates
    dimensions: Sequence[Dimension]
    reasoning: bool = True
    plain: bool = False
    _warning: str | None = field(default=None, init=False)
    _dispatcher: Dispatcher = field(default_factory=Dispatcher, init=False, compare=False)

    def prepare(self, model: Model) -> None:
        def score(episode: Episode, dimension: Dimension) -> float:
            return self._rate(episode, episode.agents[0], dimension, model).expected

        self._warning = weakness_of(score, self.templates)
        if self._warning:
            say_once(self._warning)

    def deadlines(self, question: Episode) -> int:
        return len(question.agents) * len(self.dimensions)

    def fallback(self, question: Episode) -> Answer:
        return Answer([dict.fromkeys(d.name for d in self.dimensions) for _ in question.agents])

    def answers(self, question: Episode, model: Model) -> Iterator[Answer]:
        verdicts: Verdicts = self.fallback(question).output
        yield Answer(verdicts)
        status: Status = "ok"
        details = {"method": "judged"} | ({"warning": self._warning} if self._warning else {})
        places = [(verdict, d.name) for verdict in verdicts for d in self.dimensions]
        for (verdict, name), (judged, error) in zip(
            places, self._all(question, model), strict=True
        ):
            verdict[name] = judged
            if error:
                is_late = isinstance(error, EngineTimeoutError) and status != "error"
                status, details["error"] = "timeout" if is_late else "error", str(error)
        unjudged = any(judgement is None for verdict in verdicts for judgement in verdict.values())
        yield Answer(verdicts, details, (FALLBACK,) if unjudged else (), status)

    def _all(self, episode: Episode, model: Model) -> Iterator[tuple[Judged, EngineError | None]]:
        """The first judgement puts the episode in the engine's cache, and the rest go together."""

        def job(
            agent: AgentProfile, dimension: Dimension
        ) -> SampleJob[tuple[Judged, EngineError | None]]:
            own = replace(model, meter=Meter(model.meter))
            work = partial(self._one, episode, agent, dimension, own)
            return SampleJob(work, _JUDGEMENT_CHARACTERS, model.part_seconds, own.meter)

        jobs = [job(agent, dimension) for agent in episode.agents for dimension in self.dimensions]
        capabilities = model.capabilities
        if capabilities.concurrency == capabilities.replicas:
            # Replicas that take a call at a time are kept busy by the other episodes.
            capabilities = replace(capabilities, concurrency=1)
        for stage in (jobs[:1], jobs[1:]):
            yield from self._dispatcher.in_order(stage, capabilities)

    def _one(
        self, episode: Episode, agent: AgentProfile, dimension: Dimension, model: Model
    ) -> tuple[Judged, EngineError | None]:
        model = model.within(model.part_seconds)
        try:
            rating = self._rate(episode, agent, dimension, model)
        except EngineError as error:
            return None, error
        judged = {"reasoning": "", "score": rating.score, "expected": rating.expected}
        if self.reasoning and not (self.plain or model.hurried):
            try:
                judged["reasoning"] = self._explain(episode, agent, dimension, rating.score, model)
            except EngineTimeoutError:
                model.marks.add(PARTIAL)
            except EngineError as error:
                return judged, error
        return judged, None

    def _explain(
        self, episode: Episode, agent: AgentProfile, dimension: Dimension, score: int, model: Model
    ) -> str:
        """Written after the score, which it therefore bears out. Written first, it worsened the score."""
        low, high = dimension.range_low, dimension.range_high
        asked = self._prompt(episode, agent, dimension, low, high)
        rubric = rubric_of(dimension, low, high, self.templates)
        nearest = sorted(rubric, key=lambda point: abs(point[0] - score))
        anchor, meaning = nearest[0] if nearest else (score, "")
        towards = next((m for at, m in nearest if (at - score) * (score - anchor) > 0), "")
        opening = self.templates.prompt(
            "social/reasoning", meaning=meaning, towards=towards
        ).prefill
        prompt = replace(asked, prefill=f"{asked.prefill}{score}\n{opening}")
        reasoning = whole_sentences(model.generate(prompt, _REASONING_TOKENS, stop=("\n",)).strip())
        is_unfinished = reasoning and not SENTENCE_END.search(f"{reasoning} ")
        return f"{reasoning}…" if is_unfinished else reasoning

    def _rate(
        self, episode: Episode, agent: AgentProfile, dimension: Dimension, model: Model
    ) -> Rating:
        ask = partial(self._prompt, episode, agent, dimension)
        low, high = dimension.range_low, dimension.range_high
        if self.plain:
            return _written_rating(model, ask(low, high), dimension)
        if _is_a_question(dimension, agent, model):
            met = partial(self.templates.prompt, "social/goal_met", episode=episode, agent=agent)
            wordings = [met(as_it_stands=False), met(as_it_stands=True)]
            return rate_by_questions(model, wordings, low, high)
        return rate(model, ask, low, high)

    def _prompt(
        self, episode: Episode, agent: AgentProfile, dimension: Dimension, low: int, high: int
    ) -> Prompt:
        rubric = rubric_of(dimension, low, high, self.templates)
        values = {"episode": episode, "agent": agent, "dimension": dimension, "rubric": rubric}
        return self.templates.prompt("social/judge", **values, low=low, high=high)


def _is_a_question(dimension: Dimension, agent: AgentProfile, model: Model) -> bool:
    """People agree far better with the probability that a goal was met than with a number for it."""
    has_probabilities = model.capabilities.scoring is not Scoring.NONE
    return dimension == built_in_dimensions()["goal"] and bool(agent.goal) and has_probabilities


def _written_rating(model: Model, prompt: Prompt, dimension: Dimension) -> Rating:
    written = model.generate(prompt, _PLAIN_TOKENS, stop=("\n",))
    number = re.search(r"-?\d+", written)
    if number is None or not dimension.range_low <= int(number[0]) <= dimension.range_high:
        raise EngineError(f"the model wrote no score in range, but {written!r}")
    return Rating(int(number[0]), int(number[0]))
