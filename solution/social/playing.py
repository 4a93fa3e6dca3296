"""Two agents taking turns. Each sees the scenario, the moves so far, and only its own goal and secret."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Literal

import numpy as np

from solution.engine.contract import EngineError, EngineTimeoutError
from solution.methods.model import Model
from solution.methods.pick import label_logprobs
from solution.runs.family import FALLBACK, Answer, Answerer, Status
from solution.social.episodes import ACTION_TYPES, AgentAction, AgentProfile, Episode, Move
from solution.social.judging import Judge
from solution.templates import Templates

ActionOrder = Literal["round-robin", "simultaneous", "random"]
_MOVE_TOKENS = 48
_TEMPERATURE = 0.7
# Most moves are speech, and a small model's liking for other labels is mostly noise.
_HEAD_START_OF_SPEECH = 1.5


@dataclass(frozen=True)
class RuleBasedTerminatedEvaluator:
    max_turn_number: int = 20
    max_stale_turn: int = 2

    def __call__(self, episode: Episode) -> str | None:
        """Why the episode is over, or None if it goes on."""
        numbered = groupby(
            enumerate(episode.turns), lambda at: at[0] if at[1].turn is None else at[1].turn
        )
        turns = [[move.action_type for _, move in moves] for _, moves in numbered]
        gone = {move.speaker for move in episode.turns if move.action_type == "leave"}
        stale = takewhile(lambda move: move.action_type == "none", reversed(episode.turns))
        if len(episode.agents) - len(gone) < 2:
            return "an agent left"
        if len(list(stale)) > self.max_stale_turn:
            return "nobody acted"
        return "turn limit" if len(turns) >= self.max_turn_number else None


def movers(episode: Episode, order: ActionOrder, seed: int) -> list[AgentProfile]:
    if order == "simultaneous":
        return episode.agents
    turn = next_turn(episode)
    if order == "random":
        return [random.Random(f"{seed} {turn} {episode.scenario}").choice(episode.agents)]
    return [episode.agents[turn % len(episode.agents)]]


def next_turn(episode: Episode) -> int:
    return (episode.turns[-1].turn or 0) + 1 if episode.turns else 0


def view_of(episode: Episode, agent: AgentProfile) -> Episode:
    """The only thing that an agent's prompts are made from, so no template can leak the rest."""
    agents = [
        a if a.name == agent.name else a.model_copy(update={"goal": "", "secret": ""})
        for a in episode.agents
    ]
    return Episode.model_construct(
        scenario=episode.scenario, agents=agents, turns=list(episode.turns)
    )


def choose_action(
    view: Episode, agent: AgentProfile, templates: Templates, model: Model
) -> AgentAction:
    labels = [str(number) for number in range(1, len(ACTION_TYPES) + 1)]
    logprobs = label_logprobs(
        model, templates.prompt("social/choose_action", episode=view, agent=agent), labels
    )
    logprobs[0] += _HEAD_START_OF_SPEECH
    action_type = ACTION_TYPES[int(np.argmax(logprobs))]
    if action_type in ("none", "leave"):
        return AgentAction(action_type=action_type)
    prompt = templates.prompt("social/act", episode=view, agent=agent, action_type=action_type)
    written = model.write(prompt, _MOVE_TOKENS, stop=("\n",), temperature=_TEMPERATURE, top_p=0.9)
    written = written.strip().removeprefix(f"{agent.name}:").strip(' "').partition('"')[0]
    whole_sentences = re.match(r".*[.!?]", written)
    argument = whole_sentences[0] if whole_sentences else written
    return AgentAction(action_type=action_type if argument else "none", argument=argument)


@dataclass(frozen=True)
class Simulator(Answerer[Episode]):
    judge: Judge
    order: ActionOrder
    rules: RuleBasedTerminatedEvaluator

    def deadlines(self, question: Episode) -> int:
        moves_a_turn = len(question.agents) if self.order == "simultaneous" else 1
        return self.rules.max_turn_number * moves_a_turn + self.judge.deadlines(question)

    def last_resort(self, question: Episode) -> Answer:
        return replace(self.judge.last_resort(question), details={"turns": []})

    def answers(self, question: Episode, model: Model) -> Iterator[Answer]:
        episode = question.model_copy(update={"turns": []})
        verdicts = self.judge.answers(episode, model)
        yield replace(next(verdicts), details={"turns": []})
        failures = []
        while not (ending := self.rules(episode)):
            turn = next_turn(episode)
            for agent, view in [
                (a, view_of(episode, a)) for a in movers(episode, self.order, model.seed)
            ]:
                try:
                    action = choose_action(
                        view, agent, self.judge.templates, model.within(self.judge.seconds)
                    )
                except EngineError as error:
                    action = AgentAction(action_type="none")
                    failures.append(error)
                episode.turns.append(Move(speaker=agent.name, turn=turn, **action.model_dump()))
        answer = next(verdicts)
        details = {
            **answer.details,
            "turns": [move.model_dump() for move in episode.turns],
            "ending": ending,
        }
        if not failures:
            yield replace(answer, details=details)
            return
        status: Status = "timeout" if isinstance(failures[0], EngineTimeoutError) else "error"
        yield Answer(answer.output, {**details, "error": str(failures[0])}, (FALLBACK,), status)
