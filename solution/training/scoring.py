"""`--score-on`: a model's score on a ShopBench file, by type of answer, through real answering."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from solution.engine.contract import SupervisedEngine
from solution.errors import InputError
from solution.methods.encoder import EncoderPair
from solution.notices import log
from solution.runs.family import Prediction
from solution.runs.scorecard import Table, mean
from solution.runs.solver import Solver
from solution.settings import Settings
from solution.shop.answering import Asked, ShopAnswerer
from solution.shop.answers.context import ShopContext
from solution.shop.evaluation.files import read_shop
from solution.shop.evaluation.scoring import score_shop
from solution.shop.prompts import ShopPrompts
from solution.shop.task import SHOP
from solution.templates import Templates

Scores = Mapping[str, float]  # by type of answer, and OVERALL

OVERALL = "overall"
_DEADLINE = 600.0  # so that a score does not depend on the machine
_NOTABLE_FALL = 0.02


def shop_context(settings: Settings) -> ShopContext:
    prompts = ShopPrompts(Templates(settings.templates))
    return ShopContext(prompts, EncoderPair.load(settings), reasons=False)


class ScoredFile:
    """No calibration or reasoning is used, so that a model and its tuned copy are asked alike."""

    def __init__(self, path: Path, settings: Settings) -> None:
        samples = read_shop(path, settings.encoding)
        self._samples = [sample for sample in samples if sample.output_field is not None]
        if not self._samples:
            raise InputError(f"--score-on {path}: no row has an output_field; add some")
        self._settings = settings.model_copy(update={"deadline": _DEADLINE, "context_length": None})

    def score_model(self, model: str, adapter: Path | None = None) -> Scores:
        settings = self._settings.model_copy(update={"model": model, "adapter": adapter})
        with closing(Solver.start_with(self._answerer, settings)) as solver:
            return self.score(self._solve(solver, slice(None)))

    def predict(self, engine: SupervisedEngine, part: slice) -> list[Prediction]:
        return self._solve(Solver(self._answerer(), engine, self._settings), part)

    def score(self, predictions: Iterable[Prediction]) -> Scores:
        answered = [(self._samples[p.id], p) for p in sorted(predictions, key=lambda p: p.id)]
        if failed := [p for _, p in answered if p.status != "ok"]:
            cause = failed[0].details.get("error", failed[0].status)
            log.warning("%d of the scored rows got a fallback: %s", len(failed), cause)
        scorecard, tasks = score_shop(answered), defaultdict(set)
        for sample, _ in answered:
            tasks[str(sample.task_type)].add(sample.task)
        by_type = {
            kind: mean([scorecard.metrics["tasks"][name] for name in sorted(names)]) or 0.0
            for kind, names in sorted(tasks.items())
        }
        return {OVERALL: scorecard.score or 0.0, **by_type}

    def _answerer(self) -> ShopAnswerer:
        return ShopAnswerer(shop_context(self._settings))

    def _solve(self, solver: Solver[Asked], part: slice) -> list[Prediction]:
        return list(solver.solve_all([*enumerate(map(SHOP.question, self._samples))][part]))


def warn_of_falls(name: str, scores: Scores, before: Scores) -> None:
    for kind, score in scores.items():
        if score < before[kind] - _NOTABLE_FALL:
            log.warning("%s: %s has fallen from %.3f to %.3f", name, kind, before[kind], score)


def scores_table(title: str, rows: Sequence[tuple[str, Scores]]) -> Table:
    return Table(title, ("", *rows[0][1]), [(name, *scores.values()) for name, scores in rows])
