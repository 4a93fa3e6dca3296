"""The end of a run: its scores, summary and report."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from solution.files.stored import sha256_of, write_atomically, write_json
from solution.notices import log, say_once
from solution.runs.family import CORRECTED, SPECIALIST, AnyFamily, Prediction
from solution.runs.faults import describe_fault, leaving_out_faults
from solution.runs.folder import RESULTS, RunFolder
from solution.runs.report import render_apology, render_report
from solution.runs.scorecard import SampleScore, Scorecard
from solution.runs.storable import storable
from solution.settings import Settings

Answered = Sequence[tuple[Any, Prediction]]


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
        if len(errors) < len(self.predictions):  # then a specialist has answered some
            errors = [
                p
                for p in errors
                if "escalated" in p.details or p.details.get("method") != SPECIALIST
            ]
        # A sample of many deadlines is in parts, and some may stand although one failed.
        standing = (p for p in self.predictions if p.status != "error" or "deadlines" in p.details)
        served = any(prediction.details.get("model_calls") for prediction in standing)
        return str(errors[0].details.get("error")) if errors and not served else None


def finish_run(
    family: AnyFamily,
    folder: RunFolder,
    answered: Answered,
    final: Answered,
    settings: Settings,
    timing: Timing,
    heard: Sequence[str],
) -> RunResult:
    """`heard` is what the user has been told in this sitting, up to the moment that it is read.

    Scores and the report are of our own answers. The `final` ones have the user's corrections.
    """
    scorecard, unscored = _score(family, answered, settings)
    predictions = [prediction for _, prediction in answered]
    for warning in (
        warnings := sorted({w for p in predictions if (w := p.details.get("warning"))})
    ):
        say_once(warning)
    before = folder.summary()
    earlier = before.get("seconds", {})
    notes = [n for n in dict.fromkeys([*before.get("notes", ()), *heard]) if n not in warnings]
    summary = {
        "task": family.name,
        "headline": scorecard.headline,
        "score": scorecard.score,
        "metrics": scorecard.metrics,
        "samples": len(predictions),
        "status": {"ok": 0, "timeout": 0, "error": 0, **Counter(p.status for p in predictions)},
        "marks": Counter(mark for prediction in predictions for mark in prediction.marks),
        "unseen_by_model": sum(p.details.get("model_calls") == 0 for p in predictions),
        "seconds": {
            "load": round(earlier.get("load", 0.0) + timing.load, 3),
            "answer": round(earlier.get("answer", 0.0) + timing.answer, 3),
        },
    }
    summary |= {"warnings": warnings} if warnings else {}
    summary |= {"notes": notes} if notes else {}
    for name in ("reused", "repeated", "escalated"):
        if count := sum(name in prediction.details for prediction in predictions):
            summary[name] = count
    if count := sum(CORRECTED in prediction.marks for _, prediction in final):
        summary[CORRECTED] = count
    folder.write_scores(scorecard.samples)
    scored = [(*pair, s.score) for pair, s in zip(final, scorecard.samples, strict=True)]
    exports, unexported = leaving_out_faults(family.exports, scored)
    folder.write_exports(exports or {})
    if RESULTS in (exports or {}):
        summary["results_sha256"] = sha256_of(folder.path / RESULTS)
    summary |= _left_out("unscored", unscored, predictions)
    summary |= _left_out("unexported", unexported, predictions)
    report = _report(family, folder, summary, scorecard, answered)
    write_atomically(folder.path / "report.html", report)
    write_json(folder.path / "summary.json", storable(summary))
    return RunResult(folder.path, summary, [prediction for _, prediction in final], scorecard)


def _score(
    family: AnyFamily, answered: Answered, settings: Settings
) -> tuple[Scorecard, dict[int, str]]:
    """A sample that its metric fails on is unscored, which is not zero."""
    scorecard, faults = leaving_out_faults(partial(_finite_scores, family, settings), answered)
    scorecard = scorecard or Scorecard("no sample could be scored", None, {}, [])
    scored = iter(scorecard.samples)
    samples = [
        SampleScore(prediction.id, str(family.question(sample))) if at in faults else next(scored)
        for at, (sample, prediction) in enumerate(answered)
    ]
    return replace(scorecard, samples=samples), faults


def _finite_scores(family: AnyFamily, settings: Settings, answered: Answered) -> Scorecard:
    scorecard = family.score(answered, settings)
    if not all(math.isfinite(sample.score or 0.0) for sample in scorecard.samples):
        raise ArithmeticError("the score is not a finite number")
    return scorecard


def _left_out(
    name: str, faults: dict[int, str], predictions: Sequence[Prediction]
) -> dict[str, Any]:
    """The summary's entry for samples that a step failed on, if there are any."""
    rows = [{"id": predictions[at].id, "error": fault} for at, fault in sorted(faults.items())]
    if rows:
        log.warning(
            "%d of %d samples are %s, as summary.json lists; the first is id %s: %s",
            *(len(rows), len(predictions), name, *rows[0].values()),
        )
    return {name: rows} if rows else {}


def _report(
    family: AnyFamily,
    folder: RunFolder,
    summary: dict[str, Any],
    scorecard: Scorecard,
    answered: Answered,
) -> bytes:
    manifest = folder.manifest()
    try:
        return render_report(manifest, summary, scorecard, answered, family)
    except Exception as error:
        log.warning("the report could not be drawn: %s", describe_fault(error))
        return render_apology(describe_fault(error))
