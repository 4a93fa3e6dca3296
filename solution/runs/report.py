"""report.html: one file that works offline."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from solution.runs.family import FALLBACK, LAST_RESORT, Prediction
from solution.runs.scorecard import Scorecard, show_cell
from solution.runs.statistics import Estimate, mean_over_tasks, task_values
from solution.runs.storable import json_line

_TIME_BINS = 30


@dataclass(frozen=True, slots=True)
class _Bar:
    name: str
    level: str
    estimate: Estimate


def render_report(
    manifest: Mapping[str, Any],
    summary: Mapping[str, Any],
    scorecard: Scorecard,
    predictions: Sequence[Prediction],
    methods: Mapping[str, str],
) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["cell"] = show_cell
    deadline = manifest["settings"]["deadline"]
    seconds = np.array([p.seconds / p.details.get("deadlines", 1) for p in predictions])
    longest = max(deadline * 1.05, seconds.max())
    bars = _bars(scorecard)
    page = environment.get_template("report.html").render(
        run=manifest,
        summary=summary,
        tables=scorecard.tables,
        bars=bars,
        lowest=min([0.0, *(bar.estimate.low or bar.estimate.value for bar in bars)]),
        highest=max([1.0, *(bar.estimate.high or bar.estimate.value for bar in bars)]),
        deciders=Counter(_decider(p, methods) for p in predictions).most_common(),
        deadline=deadline,
        is_in_parts=any("deadlines" in p.details for p in predictions),
        longest=longest,
        histogram=np.histogram(seconds, _TIME_BINS, (0, longest))[0].tolist(),
        percentiles=np.percentile(seconds, [50, 95, 100]).tolist(),
        samples=Markup("\0"),
    )
    # The samples go in as bytes: as part of a Python string they would take four times the memory.
    before, after = page.encode(errors="replace").rsplit(b"\0", 1)
    return b"".join([before, _samples_json(scorecard, predictions, deadline, methods), after])


def render_apology(fault: str) -> bytes:
    """The page that stands in for a report that could not be drawn."""
    page = Markup(
        '<!doctype html><meta charset="utf-8"><title>No report</title>'
        "<p>The report could not be drawn ({}). The scores are in summary.json.</p>"
    )
    return page.format(fault).encode(errors="replace")


def _bars(scorecard: Scorecard) -> list[_Bar]:
    tasks = task_values(scorecard.samples)
    tracks = defaultdict(set)
    for sample in scorecard.samples:
        if sample.track and sample.task in tasks:
            tracks[sample.track].add(sample.task)
    bars = [_Bar("overall", "overall", mean_over_tasks(tasks.values()))] if tasks else []
    for track, names in sorted(tracks.items()):
        bars.append(_Bar(track, "track", mean_over_tasks(tasks[name] for name in sorted(names))))
    if len(tasks) > 1:
        in_order = sorted(tasks, key=lambda name: -tasks[name].values.mean())
        bars += [_Bar(name, "task", mean_over_tasks([tasks[name]])) for name in in_order]
    return bars


def _samples_json(
    scorecard: Scorecard,
    predictions: Sequence[Prediction],
    deadline: float,
    methods: Mapping[str, str],
) -> bytes:
    rows = bytearray()
    texts: dict[str, int] = {}  # each once, since samples share instructions and examples
    for scored, prediction in zip(scorecard.samples, predictions, strict=True):
        allowed = deadline * prediction.details.get("deadlines", 1)
        row = {
            "id": prediction.id,
            "task": scored.task,
            "prompt": scored.prompt,
            "output": scorecard.in_words.get(prediction.id, prediction.output),
            "reference": scored.reference,
            "score": scored.score,
            "status": prediction.status,
            "seconds": prediction.seconds,
            "late": prediction.status == "timeout" or prediction.seconds > allowed,
            "marks": prediction.marks,
            "decider": texts.setdefault(_decider(prediction, methods), len(texts)),
            "exchanges": [
                exchange
                | {
                    "sent": [
                        [role, texts.setdefault(t, len(texts))] for role, t in exchange["sent"]
                    ]
                }
                for exchange in prediction.details.get("exchanges", ())
            ],
            "details": {k: v for k, v in prediction.details.items() if k != "exchanges"},
        }
        rows += json_line(row)[:-1] + b","
    both = b'{"samples":[' + rows[:-1] + b'],"texts":' + json_line(list(texts)) + b"}"
    # With no "<" in it, no text of a user's can end the script element.
    return both.replace(b"<", b"\\u003c")


def _decider(prediction: Prediction, methods: Mapping[str, str]) -> str:
    """In plain words, what gave the answer."""
    if LAST_RESORT in prediction.marks:
        return "A fixed stand-in, made without reading the sample"
    name = str(prediction.details.get("method") or prediction.details.get("source") or "")
    words = methods.get(name) or name or "Not recorded"
    return f"{words} (a fallback)" if FALLBACK in prediction.marks else words
