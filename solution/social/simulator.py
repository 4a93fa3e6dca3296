"""A scenario played to its end by one model, and judged by that one or another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from solution.engine.contract import Deadline, EngineError, EngineTimeoutError, SupervisedEngine
from solution.engine.default_deadline import with_default_deadline
from solution.engine.launch import start_engine
from solution.methods.model import Model
from solution.runs.family import FALLBACK, Answer, Answerer, Status
from solution.runs.solver import PREPARATION_SECONDS
from solution.settings import Settings
from solution.social.episodes import AgentAction, Episode, Move
from solution.social.judge import Judge
from solution.social.moves import (
    ActionOrder,
    RuleBasedTerminatedEvaluator,
    choose_action,
    movers,
    next_turn,
    view_of,
)


@dataclass
class Simulator(Answerer[Episode]):
    judge: Judge
    order: ActionOrder
    rules: RuleBasedTerminatedEvaluator
    judges_model: Settings | None = None  # if it is not the agents'
    _judges_engine: SupervisedEngine | None = field(default=None, init=False)
    _deadlines_a_judgement: int = field(default=1, init=False)  # more for a slower judge

    def prepare(self, model: Model) -> None:
        if self.judges_model:
            self._judges_engine = start_engine(self.judges_model)
            self._judges_engine.wait_ready()
            seconds = with_default_deadline(self.judges_model, self._judges_engine).deadline
            self._deadlines_a_judgement = math.ceil(seconds / model.part_seconds)
        judging = replace(self._judging(model), deadline=Deadline.after(PREPARATION_SECONDS))
        self.judge.prepare(judging)

    def close(self) -> None:
        if self._judges_engine:
            self._judges_engine.close()

    def _judging(self, model: Model) -> Model:
        seconds = self._deadlines_a_judgement * model.part_seconds
        return replace(model, engine=self._judges_engine or model.engine, part_seconds=seconds)

    def deadlines(self, question: Episode) -> int:
        moves_a_turn = len(question.agents) if self.order == "simultaneous" else 1
        judging = self._deadlines_a_judgement * self.judge.deadlines(question)
        return self.rules.max_turn_number * moves_a_turn + judging

    def fallback(self, question: Episode) -> Answer:
        return replace(self.judge.fallback(question), details={"turns": []})

    def answers(self, question: Episode, model: Model) -> Iterator[Answer]:
        episode = question.model_copy(update={"turns": []})
        verdicts = self.judge.answers(episode, self._judging(model))
        yield replace(next(verdicts), details={"turns": []})
        failures = []
        while not (ending := self.rules(episode)):
            turn = next_turn(episode)
            for agent, view in [
                (a, view_of(episode, a)) for a in movers(episode, self.order, model.seed)
            ]:
                try:
                    action = choose_action(
                        view, agent, self.judge.templates, model.within(model.part_seconds)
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
