"""Two agents taking turns. Each sees the scenario, the moves so far, and only its own goal and secret."""

import random
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Literal

import numpy as np

from solution.methods.generate import says_again, whole_sentences
from solution.methods.model import Model
from solution.methods.pick import label_logprobs
from solution.social.episodes import ACTION_TYPES, ActionType, AgentAction, AgentProfile, Episode
from solution.social.secrecy import leaks
from solution.templates import Templates

ActionOrder = Literal["round-robin", "simultaneous", "random"]
_MOVE_TOKENS = 48
_TEMPERATURE = 0.8
_CANDIDATES = 3
_NOTHING_NEW = "has nothing new to say"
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
        agent if a.name == agent.name else AgentProfile(name=a.name, background=a.background)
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
    return _written_action(action_type, view, agent, templates, model)


def _written_action(
    action_type: ActionType, view: Episode, agent: AgentProfile, templates: Templates, model: Model
) -> AgentAction:
    prompt = templates.prompt("social/act", episode=view, agent=agent, action_type=action_type)
    candidates = model.sample(
        prompt, _MOVE_TOKENS, stop=("\n",), temperature=_TEMPERATURE, top_p=0.9, count=_CANDIDATES
    )
    lines = (text.strip().removeprefix(f"{agent.name}:").strip(' "') for text in candidates)
    moves = [whole_sentences(line.partition('"')[0]) for line in lines if line]
    if not moves:
        return AgentAction(action_type="none")
    earlier = [move.argument for move in view.turns]
    new = [move for move in moves if not says_again(move, earlier)]
    if not new:
        return AgentAction(action_type="leave", argument=_NOTHING_NEW)
    discreet = (move for move in new if not leaks(move, view, agent, templates, model))
    if move := next(discreet, None):
        return AgentAction(action_type=action_type, argument=move)
    # Pressed for it, a model may tell in every candidate. It cannot tell what it is not shown.
    unaware = agent.model_copy(update={"secret": ""})
    return _written_action(action_type, view_of(view, unaware), unaware, templates, model)
