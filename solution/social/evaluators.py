"""The model-based evaluator, for use from Python."""

import weakref
from functools import cached_property
from typing import Any, ClassVar

from solution.engine.contract import Deadline, SupervisedEngine
from solution.engine.default_deadline import with_default_deadline
from solution.engine.launch import start_engine
from solution.errors import InputError
from solution.methods.model import Model
from solution.notices import log
from solution.runs.solver import PREPARATION_SECONDS, Solver
from solution.settings import Settings
from solution.social.builder import DimensionScores, EvaluationForTwoAgents, SotopiaDimensions
from solution.social.episodes import Episode
from solution.social.judge import Judge
from solution.templates import Templates

_SOTOPIA: Any = EvaluationForTwoAgents.__class_getitem__(SotopiaDimensions)


class SharedEngine:
    """One loaded model for all the evaluators and environments that name it. It ends with the last."""

    _living: ClassVar["weakref.WeakValueDictionary[str, SharedEngine]"] = (
        weakref.WeakValueDictionary()
    )

    def __init__(self, settings: Settings) -> None:
        self.engine: SupervisedEngine = start_engine(settings)
        weakref.finalize(self, self.engine.close)
        self.engine.wait_ready()

    @classmethod
    def of(cls, settings: Settings) -> "SharedEngine":
        key = settings.model_dump_json(exclude={"deadline", "seed", "templates", "plain"})
        shared = cls._living.get(key) or cls(settings)
        cls._living[key] = shared
        return shared


class ReachGoalLLMEvaluator:
    """Judges a finished episode. `settings` are the flags of `shoptalk judge`; the model loads on first use."""

    def __init__(
        self, model_name: str | None = None, response_format_class: Any = None, **settings: Any
    ) -> None:
        self.model_name = model_name
        self.response_format_class = response_format_class or _SOTOPIA
        self._settings = Settings.load(model=model_name, **settings)
        field = getattr(self.response_format_class, "model_fields", {}).get("agent_1_evaluation")
        scores = field.annotation if field else None
        if not (isinstance(scores, type) and issubclass(scores, DimensionScores)):
            raise InputError(
                "give EvaluationForTwoAgents[D], with D from EvaluationDimensionBuilder"
            )
        templates = Templates(self._settings.templates)
        self._judge = Judge(templates, scores.__dimensions__, plain=self._settings.plain)

    def __call__(self, episode: Episode | dict[str, Any]) -> EvaluationForTwoAgents[Any]:
        episode = Episode.model_validate(episode).bare()
        if len(episode.agents) != 2:
            raise InputError(
                f"the episode has {len(episode.agents)} agents; this evaluator judges two"
            )
        engine = self._shared.engine
        [prediction] = Solver(self._judge, engine, self._settings).solve_in_order([episode])
        if prediction.status != "ok":
            log.warning(
                "some judgements failed or were cut short: %s",
                prediction.details.get("error", "timeout"),
            )
        first, second = prediction.output
        evaluation: EvaluationForTwoAgents[Any] = self.response_format_class(
            agent_1_evaluation=first, agent_2_evaluation=second
        )
        return evaluation

    @cached_property
    def _shared(self) -> SharedEngine:
        shared = SharedEngine.of(self._settings)
        self._settings = with_default_deadline(self._settings, shared.engine)
        self._judge.prepare(Model(shared.engine, Deadline.after(PREPARATION_SECONDS)))
        return shared


EpisodeLLMEvaluator = ReachGoalLLMEvaluator
