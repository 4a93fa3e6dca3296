"""The `judge` and `simulate` tasks."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import orjson
from pydantic import Field

from solution.engine.launch import engine_spec
from solution.files.records import read_records
from solution.runs.family import Answerer, Family, Prediction
from solution.runs.scorecard import SampleScore, Scorecard, Table, mean
from solution.settings import MayChange, Settings
from solution.social.agreement import agreement, agreement_table
from solution.social.builder import Judgement
from solution.social.dimensions import Dimension
from solution.social.episodes import Episode, RatedEpisode, Scenario
from solution.social.files import default_dimensions, read_episodes
from solution.social.judging import Judge, Verdicts
from solution.social.playing import ActionOrder, RuleBasedTerminatedEvaluator
from solution.social.selection import select_dimensions
from solution.social.simulating import Simulator
from solution.templates import Templates


class JudgeSettings(Settings):
    dimensions: str | None = Field(
        None,
        description="A list's name, names parted by commas, or a JSON file. Default: by the input.",
    )
    store: Annotated[Path | None, MayChange] = Field(
        None, description="The dimension store's file."
    )
    reasoning: bool = Field(
        True, description="Reason before each score. Most of the time goes here."
    )

    def chosen_dimensions(self) -> list[Dimension]:
        return select_dimensions(self.dimensions or "sotopia", self.store)

    def digests(self) -> dict[str, list[str]]:
        definitions = orjson.dumps(
            [dimension.model_dump() for dimension in self.chosen_dimensions()]
        )
        return super().digests() | {"dimensions": [hashlib.sha256(definitions).hexdigest()]}

    def judge(self) -> Judge:
        return Judge(
            Templates(self.templates),
            self.chosen_dimensions(),
            self.deadline,
            self.reasoning,
            self.plain,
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


class JudgeTask(Family[RatedEpisode, Episode, JudgeSettings]):
    """Score social episodes, or the replies in a run folder, on Sotopia's dimensions or your own."""

    name = "judge"
    settings_type = JudgeSettings
    output_type = list[dict[str, Judgement | None]]
    methods: ClassVar = {"judged": "The model judged each agent on each dimension"}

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
        scorecard = _summarise(answered)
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


class SimulateTask(Family[Scenario, Episode, SimulateSettings]):
    """Play social scenarios to their end, and judge them."""

    name = "simulate"
    settings_type = SimulateSettings
    output_type = JudgeTask.output_type
    methods = JudgeTask.methods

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
        return _summarise([(_played(*pair), pair[1]) for pair in answered])

    def exports(self, answered: Sequence[tuple[Scenario, Prediction]]) -> dict[str, bytes]:
        return {
            "episodes.jsonl": b"".join(
                orjson.dumps(_played(*pair).model_dump()) + b"\n" for pair in answered
            )
        }


def _played(scenario: Scenario, prediction: Prediction) -> Episode:
    return Episode(
        scenario=scenario.scenario,
        agents=scenario.agents,
        turns=prediction.details.get("turns", []),
    )


def _summarise(answered: Sequence[tuple[Episode, Prediction]]) -> Scorecard:
    """A failed judgement is None, and stays out of every mean."""
    by_dimension: dict[str, list[Any]] = {}
    samples = []
    for episode, prediction in answered:
        agents = [
            {name: found and found["score"] for name, found in verdict.items()}
            for verdict in prediction.output
        ]
        for name, score in (pair for scores in agents for pair in scores.items()):
            by_dimension.setdefault(name, []).append(score)
        moves = "".join(
            f"\n{move.speaker} ({move.action_type}): {move.argument}" for move in episode.turns
        )
        overall = mean([mean(list(scores.values())) for scores in agents])
        samples.append(SampleScore(prediction.id, episode.scenario + moves, score=overall))
    rows = [
        (name, mean(scores), len(scores) - scores.count(None), scores.count(None))
        for name, scores in by_dimension.items()
    ]
    metrics = {
        "dimensions": {row[0]: row[1] for row in rows},
        "failed_judgements": sum(row[3] for row in rows),
    }
    table = Table("Scores as judged by the model", ("dimension", "mean", "judged", "failed"), rows)
    return Scorecard(
        "overall, as judged by the model",
        mean([s.score for s in samples]),
        metrics,
        samples,
        [table],
        {prediction.id: _in_words(episode, prediction.output) for episode, prediction in answered},
    )


def _in_words(episode: Episode, verdicts: Verdicts) -> str:
    return "\n".join(
        f"{agent.name}, {name}: "
        + (f"{found['score']}. {found.get('reasoning', '')}".strip() if found else "not judged")
        for agent, verdict in zip(episode.agents, verdicts, strict=False)
        for name, found in verdict.items()
    )


JUDGE, SIMULATE = JudgeTask(), SimulateTask()
