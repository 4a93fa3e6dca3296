"""An episode that Python code can step through, or leave to the model."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

from solution.engine.contract import Deadline, EngineError
from solution.engine.default_deadline import with_default_deadline
from solution.errors import InputError, suggest
from solution.methods.model import Model
from solution.notices import log
from solution.settings import Settings
from solution.social.episodes import (
    AgentAction,
    AgentProfile,
    EnvironmentProfile,
    Episode,
    Move,
    Scenario,
)
from solution.social.evaluators import SharedEngine
from solution.social.moves import (
    ActionOrder,
    RuleBasedTerminatedEvaluator,
    choose_action,
    movers,
    next_turn,
    view_of,
)
from solution.templates import Templates


class ParallelSotopiaEnv:
    """`settings` are the flags of `shoptalk simulate`. The model loads when it is first needed."""

    def __init__(
        self,
        env_profile: EnvironmentProfile,
        model_name: str | None = None,
        action_order: ActionOrder = "round-robin",
        evaluators: Sequence[Callable[[Episode], str | None]] = (),
        terminal_evaluators: Sequence[Callable[[Episode], Any]] = (),
        **settings: Any,
    ) -> None:
        if action_order not in get_args(ActionOrder):
            raise InputError(
                f"no action_order {action_order!r}; {suggest(action_order, get_args(ActionOrder))}"
            )
        self.profile, self.model_name, self.action_order = env_profile, model_name, action_order
        self.evaluators = list(evaluators) or [RuleBasedTerminatedEvaluator()]
        self.terminal_evaluators = list(terminal_evaluators)
        self._settings = Settings.load(model=model_name, **settings)
        self._templates = Templates(self._settings.templates)
        self.reset()

    def reset(self, agents: Sequence[AgentProfile] | None = None) -> dict[str, Episode]:
        """Start again, and give each agent's view."""
        cast = {"agents": agents} if agents else {}
        self.episode = Scenario.model_validate({**self.profile.model_dump(), **cast}).bare()
        self.ending: str | None = None
        self.evaluations: list[Any] = []  # one from each terminal evaluator, once the episode ends
        self.failed_turns: list[int] = []  # where the model gave no move, and `none` stands in
        return self._views()

    @property
    def to_move(self) -> list[str]:
        agents = [] if self.ending else movers(self.episode, self.action_order, self._settings.seed)
        return [agent.name for agent in agents]

    def step(self, actions: Mapping[str, AgentAction] | None = None) -> dict[str, Episode]:
        """Play one turn. The model moves for each agent in `to_move` that `actions` leaves out."""
        if self.ending:
            raise InputError(f"the episode has ended ({self.ending}); call reset()")
        given, views, turn = actions or {}, self._views(), next_turn(self.episode)
        if early := [
            n
            for n, action in given.items()
            if n not in self.to_move and action.action_type != "none"
        ]:
            raise InputError(
                f"it is not {early[0]}'s turn, but that of {' and '.join(self.to_move)}"
            )
        for agent in movers(self.episode, self.action_order, self._settings.seed):
            action = given.get(agent.name) or self._model_action(views[agent.name], agent)
            self.episode.turns.append(Move(speaker=agent.name, turn=turn, **action.model_dump()))
        self.ending = next(
            filter(None, (evaluate(self.episode) for evaluate in self.evaluators)), None
        )
        if self.ending:
            self.evaluations = [evaluate(self.episode) for evaluate in self.terminal_evaluators]
        return self._views()

    def run(self, agents: Sequence[AgentProfile] | None = None) -> Episode:
        """Let the model play a new episode to its end."""
        self.reset(agents or self.episode.agents)
        while not self.ending:
            self.step()
        return self.episode

    def _views(self) -> dict[str, Episode]:
        return {agent.name: view_of(self.episode, agent) for agent in self.episode.agents}

    def _model_action(self, view: Episode, agent: AgentProfile) -> AgentAction:
        self._shared.engine.wait_ready()
        model = Model(
            self._shared.engine, Deadline.after(self._settings.deadline), self._settings.seed
        )
        try:
            return choose_action(view, agent, self._templates, model)
        except EngineError as error:
            log.warning("%s does nothing this turn: %s", agent.name, error)
            self.failed_turns.append(next_turn(view))
            return AgentAction(action_type="none")

    @cached_property
    def _shared(self) -> SharedEngine:
        shared = SharedEngine.of(self._settings)
        self._settings = with_default_deadline(self._settings, shared.engine)
        return shared
