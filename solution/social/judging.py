"""Scoring each agent of an episode on each dimension, each under a deadline of its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from solution.engine.contract import EngineError, EngineTimeoutError, Prompt
from solution.methods.model import Model
from solution.methods.rate import Rating, rate
from solution.runs.dispatch import Dispatcher, Job
from solution.runs.family import FALLBACK, Answer, Answerer, Status
from solution.social.dimensions import Dimension
from solution.social.episodes import AgentProfile, Episode
from solution.templates import Templates

_REASONING_TOKENS = 40
_PLAIN_TOKENS = 8
# What a judgement adds to the episode, which the engine has cached by then.
_JUDGEMENT_CHARACTERS = 600

Judged = dict[str, Any] | None
Verdicts = list[dict[str, Judged]]


@dataclass(frozen=True)
class Judge(Answerer[Episode]):
    templates: Templates
    dimensions: Sequence[Dimension]
    seconds: float  # for each agent and dimension
    reasoning: bool = True
    plain: bool = False
    _dispatcher: Dispatcher = field(default_factory=Dispatcher, init=False, compare=False)

    def deadlines(self, question: Episode) -> int:
        return len(question.agents) * len(self.dimensions)

    def last_resort(self, question: Episode) -> Answer:
        return Answer([dict.fromkeys(d.name for d in self.dimensions) for _ in question.agents])

    def answers(self, question: Episode, model: Model) -> Iterator[Answer]:
        verdicts: Verdicts = self.last_resort(question).output
        yield Answer(verdicts)
        status: Status = "ok"
        details = {}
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
        works = (
            partial(self._one, episode, agent, dimension, model)
            for agent in episode.agents
            for dimension in self.dimensions
        )
        jobs = [Job(work, _JUDGEMENT_CHARACTERS, self.seconds) for work in works]
        capabilities = model.capabilities
        if capabilities.concurrency == capabilities.replicas:
            # Replicas that take a call at a time are kept busy by the other episodes.
            capabilities = replace(capabilities, concurrency=1)
        for stage in (jobs[:1], jobs[1:]):
            yield from self._dispatcher.in_order(stage, capabilities)

    def _one(
        self, episode: Episode, agent: AgentProfile, dimension: Dimension, model: Model
    ) -> tuple[Judged, EngineError | None]:
        judged = None
        try:
            for better in self._judgements(episode, agent, dimension, model.within(self.seconds)):
                judged = better
        except EngineError as error:
            return judged, error
        return judged, None

    def _judgements(
        self, episode: Episode, agent: AgentProfile, dimension: Dimension, model: Model
    ) -> Iterator[dict[str, Any]]:
        """The score comes first, so it stands even if its reasoning runs out of time."""
        ask = partial(self._prompt, episode, agent, dimension)
        low, high = dimension.range_low, dimension.range_high
        if self.plain:
            rating = _written_rating(model, ask(low, high), dimension)
        else:
            has_goal = dimension.name == "goal" and agent.goal
            met = (
                self.templates.prompt("social/goal_met", episode=episode, agent=agent)
                if has_goal
                else None
            )
            rating = rate(model, ask, low, high, met)
        judgement = {"reasoning": "", "score": rating.score, "expected": rating.expected}
        yield judgement
        if self.reasoning and not model.hurried:
            written = model.write(
                ask(low, high, rating.score), _REASONING_TOKENS, stop=("\n", ". ")
            )
            yield {**judgement, "reasoning": written.strip()}

    def _prompt(
        self,
        episode: Episode,
        agent: AgentProfile,
        dimension: Dimension,
        low: int,
        high: int,
        score: int | None = None,
    ) -> Prompt:
        values = {"episode": episode, "agent": agent, "dimension": dimension}
        return self.templates.prompt("social/judge", **values, low=low, high=high, score=score)


def _written_rating(model: Model, prompt: Prompt, dimension: Dimension) -> Rating:
    written = model.write(prompt, _PLAIN_TOKENS)
    number = re.search(r"-?\d+", written)
    if number is None or not dimension.range_low <= int(number[0]) <= dimension.range_high:
        raise EngineError(f"the model wrote no score in range, but {written!r}")
    return Rating(int(number[0]), int(number[0]))
