"""The end of a run: its scores, summary and report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solution.files.stored import write_atomically, write_json
from solution.runs.family import AnyFamily, Prediction
from solution.runs.folder import RunFolder
from solution.runs.report import render_report
from solution.runs.scorecard import Scorecard
from solution.settings import Settings


@dataclass(frozen=True, slots=True)
class Timing:
    load: float = 0.0
    answer: float = 0.0


@dataclass(frozen=True, slots=True)
class RunResult:
    folder: Path
    summary: dict[str, Any]
    predictions: Sequence[Prediction]
    scorecard: Scorecard

    @property
    def score(self) -> float | None:
        return self.scorecard.score

    @property
    def engine_failure(self) -> str | None:
        """The first error, if errors are why the model answered no sample."""
        errors = [p for p in self.predictions if p.status == "error"]
        # A sample of many deadlines is in parts, and some may stand although one failed.
        standing = (p for p in self.predictions if p.status != "error" or "deadlines" in p.details)
        served = any(prediction.details.get("model_calls") for prediction in standing)
        return str(errors[0].details.get("error")) if errors and not served else None


def finish_run(
    family: AnyFamily,
    folder: RunFolder,
    answered: Sequence[tuple[Any, Prediction]],
    settings: Settings,
    timing: Timing,
) -> RunResult:
    scorecard = family.score(answered, settings)
    predictions = [prediction for _, prediction in answered]
    earlier = folder.summary().get("seconds", {})
    summary = {
        "task": family.name,
        "headline": scorecard.headline,
        "score": scorecard.score,
        "metrics": scorecard.metrics,
        "samples": len(predictions),
        "status": {"ok": 0, "timeout": 0, "error": 0, **Counter(p.status for p in predictions)},
        "marks": Counter(mark for prediction in predictions for mark in prediction.marks),
        "seconds": {
            "load": round(earlier.get("load", 0.0) + timing.load, 3),
            "answer": round(earlier.get("answer", 0.0) + timing.answer, 3),
        },
    }
    folder.write_scores(scorecard.samples)
    for name, content in family.exports(answered).items():
        write_atomically(folder.path / name, content)
    report = render_report(folder.manifest(), summary, scorecard, predictions)
    write_atomically(folder.path / "report.html", report)
    write_json(folder.path / "summary.json", summary)
    return RunResult(folder.path, summary, predictions, scorecard)
