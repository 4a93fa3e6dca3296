"""Shoptalk beside direct prompting, by file and by type of answer.

    python -m benchmarks.shop_scores FILE... [--model M] [--every 2] [--variant NAME]...

There is no deadline, and the model's outputs are stored in runs/, so a second run takes seconds.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.stored_outputs import stored_engine
from solution.cli.terminal import show_table
from solution.engine.contract import Deadline, SupervisedEngine
from solution.methods.model import Model
from solution.runs.family import Prediction
from solution.runs.scorecard import SampleScore, Table
from solution.runs.statistics import mean_over_tasks, task_values
from solution.shop.evaluation.samples import ShopSample
from solution.shop.evaluation.scoring import score_sample
from solution.shop.task import SHOP, ShopSettings

VARIANTS: dict[str, dict[str, Any]] = {
    "shoptalk": {},
    "direct": {"protocol": "direct"},
    "no encoder": {"encoder": "none"},
    "first label": {},
    "no model": {},
}
Scored = tuple[Path, ShopSample, dict[str, SampleScore]]


def score_rows(
    files: Sequence[Path], every: int, variants: dict[str, ShopSettings], engine: SupervisedEngine
) -> list[Scored]:
    """Row by row, so that variants find a question in the engine's prefix cache."""
    answerers = {name: SHOP.answerer(settings) for name, settings in variants.items()}
    scored = []
    for path in files:
        for number, sample in list(enumerate(SHOP.read(path, ShopSettings())))[::every]:
            scores = {}
            for name, answerer in answerers.items():
                model = Model(engine, Deadline.after(1e6), has_slack=name != "first label")
                answers = answerer.answers(SHOP.question(sample), model)
                answer = next(answers) if name == "no model" else list(answers)[-1]
                scores[name] = score_sample(sample, Prediction(number, answer.output))
            scored.append((path, sample, scores))
    return scored


def table_by(heading: str, scored: Sequence[Scored], variants: Sequence[str]) -> Table:
    groups: dict[str, list[Scored]] = defaultdict(list)
    for path, sample, scores in scored:
        names = {"file": path.name, "type": str(sample.task_type), "task": sample.task}
        groups[names[heading]].append((path, sample, scores))
    rows = []
    for name, members in groups.items():
        cells = []
        for variant in variants:
            scores_ = [replace(s[variant], task=f"{p} {row.task}") for p, row, s in members]
            mean = mean_over_tasks(task_values(scores_).values())
            cells.append(f"{mean.value:.3f} ({mean.low:.2f}–{mean.high:.2f})")
        rows.append((name, len(members), *cells))
    return Table(f"Mean over tasks, by {heading}", (heading, "rows", *variants), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--every", type=int, default=1, help="Take every Nth row.")
    parser.add_argument("--variant", action="append", choices=VARIANTS)
    arguments = parser.parse_args()
    names = arguments.variant or ["shoptalk", "direct", "no model"]
    variants = {name: ShopSettings.load(model=arguments.model, **VARIANTS[name]) for name in names}
    with stored_engine(ShopSettings.load(model=arguments.model)) as engine:
        scored = score_rows(arguments.files, arguments.every, variants, engine)
    for heading in ("task", "type", "file"):
        show_table(table_by(heading, scored, names))


if __name__ == "__main__":
    main()
