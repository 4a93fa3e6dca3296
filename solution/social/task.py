"""The `judge` and `simulate` tasks."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import orjson
from pydantic import Field

from solution.engine.launch import engine_spec
from solution.files.records import read_records
from solution.runs.family import Answerer, Family, Options, Paired, Prediction, Runs, Sample
from solution.runs.scorecard import UNBOUNDED, SampleScore, Scorecard
from solution.settings import MayChange, Settings
from solution.social.agreement import agreement, agreement_table
from solution.social.builder import Judgement
from solution.social.dimensions import Dimension
from solution.social.episodes import AgentProfile, Episode, RatedEpisode, Scenario
from solution.social.files import default_dimensions, read_episodes
from solution.social.judge import Judge
from solution.social.moves import ActionOrder, RuleBasedTerminatedEvaluator
from solution.social.scores import on_shared_judgements, summarise
from solution.social.selection import select_dimensions
from solution.social.simulator import Simulator
from solution.templates import Templates


class JudgeSettings(Settings):
    dimensions: str | None = Field(
        None,
        description="A list's name, names separated by commas, or a JSON file. Default: by the input.",
    )
    store: Annotated[Path | None, MayChange] = Field(
        None, description="The dimension store's file."
    )
    reasoning: bool = Field(True, description="Explain each score. Most of the time goes here.")

    def chosen_dimensions(self) -> list[Dimension]:
        return select_dimensions(self.dimensions or "sotopia", self.store)

    def digests(self) -> dict[str, list[str]]:
        definitions = orjson.dumps(
            [dimension.model_dump() for dimension in self.chosen_dimensions()]
        )
        return super().digests() | {"dimensions": [hashlib.sha256(definitions).hexdigest()]}

    def judge(self) -> Judge:
        return Judge(
            Templates(self.templates), self.chosen_dimensions(), self.reasoning, self.plain
        )


class SimulateSettings(JudgeSettings):
    action_order: ActionOrder = Field("round-robin", description="Who moves in a turn.")
    max_turns: int = Field(20, gt=0, description="Turns before an episode is ended.")
    max_stale_turns: int = Field(
        2, ge=0, description="`none` actions in a row that are put up with."
    )
    judge_model: str | None = Field(None, description="The judge, if not the agents' --model.")
    judge_base_url: Annotated[str | None, MayChange] = Field(
        None, description="The address of a server that has the judge."
    )

    def judges_model(self) -> Settings | None:
        if not (self.judge_model or self.judge_base_url):
            return None
        own: dict[str, Any] = {"model": self.judge_model, "revision": None, "adapter": None}
        if self.judge_base_url:
            own |= {"backend": "openai", "base_url": self.judge_base_url, "ray": None}
        return self.model_copy(update=own | {"calibration": None})


class _Judged(Family[Sample, Episode, Options]):
    output_type = list[dict[str, Judgement | None]]
    methods: ClassVar = {"judged": "The model judged each agent on each dimension"}
    scale = UNBOUNDED

    def paired(self, runs: Runs) -> Paired:
        return on_shared_judgements(runs)


class JudgeTask(_Judged[RatedEpisode, JudgeSettings]):
    """Score social episodes, or the replies in a run folder, on Sotopia's dimensions or your own."""

    name = "judge"
    settings_type = JudgeSettings

    def settings_for(self, path: Path, settings: JudgeSettings) -> JudgeSettings:
        return settings.model_copy(
            update={"dimensions": settings.dimensions or default_dimensions(path)}
        )

    def read(self, path: Path, settings: JudgeSettings) -> list[RatedEpisode]:
        return read_episodes(path, settings.encoding)

    def question(self, sample: RatedEpisode) -> Episode:
        return sample.bare()

    def answerer(self, settings: JudgeSettings) -> Answerer[Episode]:
        return settings.judge()

    def score(
        self, answered: Sequence[tuple[RatedEpisode, Prediction]], settings: JudgeSettings
    ) -> Scorecard:
        scorecard = summarise(answered, settings.chosen_dimensions())
        judged = [(episode, prediction.output) for episode, prediction in answered]
        found = {
            name: a for name in scorecard.metrics["dimensions"] if (a := agreement(judged, name))
        }
        if not found:
            return scorecard
        metrics = {**scorecard.metrics, "agreement": found}
        return replace(
            scorecard, metrics=metrics, tables=[*scorecard.tables, agreement_table(found)]
        )


class SimulateTask(_Judged[Scenario, SimulateSettings]):
    """Play social scenarios to their end, and judge them."""

    name = "simulate"
    settings_type = SimulateSettings

    def check(self, settings: SimulateSettings) -> None:
        if judges_model := settings.judges_model():
            engine_spec(judges_model)

    def read(self, path: Path, settings: SimulateSettings) -> list[Scenario]:
        return [record.parse(Scenario) for record in read_records(path, settings.encoding)]

    def question(self, sample: Scenario) -> Episode:
        return sample.bare()

    def answerer(self, settings: SimulateSettings) -> Answerer[Episode]:
        rules = RuleBasedTerminatedEvaluator(settings.max_turns, settings.max_stale_turns)
        return Simulator(settings.judge(), settings.action_order, rules, settings.judges_model())

    def score(
        self, answered: Sequence[tuple[Scenario, Prediction]], settings: SimulateSettings
    ) -> Scorecard:
        return summarise(
            [(_played(*pair), pair[1]) for pair in answered], settings.chosen_dimensions()
        )

    def pairing_key(self, scored: SampleScore, stored: Mapping[str, Any], is_one_file: bool) -> Any:
        """Each run plays its own turns."""
        return stored["scenario"], [AgentProfile(**a).model_dump() for a in stored["agents"]]

    def exports(
        self, scored: Sequence[tuple[Scenario, Prediction, float | None]]
    ) -> dict[str, bytes]:
        return {
            "episodes.jsonl": b"".join(
                orjson.dumps(_played(scenario, p).model_dump()) + b"\n" for scenario, p, _ in scored
            )
        }


def _played(scenario: Scenario, prediction: Prediction) -> Episode:
    return Episode(
        scenario=scenario.scenario,
        agents=scenario.agents,
        turns=prediction.details.get("turns", []),
    )


JUDGE, SIMULATE = JudgeTask(), SimulateTask()
