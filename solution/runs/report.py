"""report.html: one file that works offline."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from solution.runs.family import AnyFamily, Prediction
from solution.runs.report_samples import decider, listed_samples
from solution.runs.scorecard import Scale, Scorecard, show_cell
from solution.runs.statistics import Estimate, mean_over_tasks, on_scale, task_values

_TIME_BINS = 30


@dataclass(frozen=True, slots=True)
class _Bar:
    name: str
    level: str
    estimate: Estimate
    scale: Scale

    def place(self, value: float) -> str:
        share = (value - self.scale.low) / (self.scale.high - self.scale.low)
        return f"{100 * min(max(share, 0), 1):.2f}%"


def render_report(
    manifest: Mapping[str, Any],
    summary: Mapping[str, Any],
    scorecard: Scorecard,
    answered: Sequence[tuple[Any, Prediction]],
    family: AnyFamily,
) -> bytes:
    predictions = [prediction for _, prediction in answered]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["cell"] = show_cell
    deadline = manifest["settings"]["deadline"]
    seconds = np.array([p.seconds / p.details.get("deadlines", 1) for p in predictions])
    longest = max(deadline * 1.05, seconds.max())
    listed = listed_samples(answered, scorecard, family, deadline)
    page = environment.get_template("report.html").render(
        run=manifest,
        summary=summary,
        tables=scorecard.tables,
        bars=_bars(scorecard, family.scale),
        scale=family.scale,
        has_parts=bool(scorecard.parts),
        listed=listed,
        deciders=Counter(decider(p, family.methods) for p in predictions).most_common(),
        deadline=deadline,
        is_in_parts=any("deadlines" in p.details for p in predictions),
        longest=longest,
        histogram=np.histogram(seconds, _TIME_BINS, (0, longest))[0].tolist(),
        percentiles=np.percentile(seconds, [50, 95, 100]).tolist(),
        samples=Markup("\0"),
    )
    # The samples go in as bytes: as part of a Python string they would take four times the memory.
    before, after = page.encode(errors="replace").rsplit(b"\0", 1)
    return b"".join([before, listed.json, after])


def render_apology(fault: str) -> bytes:
    """The fallback for a report that could not be drawn."""
    page = Markup(
        '<!doctype html><meta charset="utf-8"><title>No report</title>'
        "<p>The report could not be drawn ({}). The scores are in summary.json.</p>"
    )
    return page.format(fault).encode(errors="replace")


def _bars(scorecard: Scorecard, scale: Scale) -> list[_Bar]:
    if scorecard.parts:
        return [
            _Bar(name, "task", mean_over_tasks([on_scale(scores, own)]), own)
            for name, (own, scores) in scorecard.parts.items()
            if scores
        ]
    tasks = task_values(scorecard.samples, scale)
    tracks = defaultdict(set)
    for sample in scorecard.samples:
        if sample.track and sample.task in tasks:
            tracks[sample.track].add(sample.task)
    groups = [("overall", "overall", list(tasks))] if tasks else []
    groups += [(track, "track", sorted(names)) for track, names in sorted(tracks.items())]
    if len(tasks) > 1:
        groups += [(n, "task", [n]) for n in sorted(tasks, key=lambda n: -tasks[n].values.mean())]
    return [
        _Bar(name, level, mean_over_tasks(tasks[task] for task in members), scale)
        for name, level, members in groups
    ]
