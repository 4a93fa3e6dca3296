"""Shoptalk beside direct prompting and beside tuned models, by task, type of answer and file.

    python -m benchmarks.shop_scores FILE... [--model M] [--variant NAME]... [--tuned DIR]...

There is no deadline, and the models' outputs are stored in runs/, so a second run pays only for what is
new. Brackets hold 95% intervals. A gain is paired, and is over the first column.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.stored_outputs import STORE, stored_engine
from solution.engine.contract import Deadline
from solution.methods.model import Model
from solution.runs.family import Prediction
from solution.runs.scorecard import SampleScore
from solution.runs.statistics import mean_over_tasks, task_values
from solution.shop.evaluation.samples import ShopSample
from solution.shop.evaluation.scoring import score_sample
from solution.shop.question import Kind
from solution.shop.task import SHOP, ShopSettings

VARIANTS: dict[str, dict[str, Any]] = {
    "shoptalk": {},
    "direct": {"protocol": "direct"},
    "no encoder": {"encoder": "none"},
    "one opinion": {},
    "no model": {},
}
Row = tuple[str, ShopSample]  # with its file's name
Columns = Mapping[str, Sequence[SampleScore]]

_ROWS_AT_ONCE = 16


def score_rows(rows: Sequence[Row], variants: Mapping[str, ShopSettings], store: Path) -> Columns:
    """The variants share one model. They go row by row, to find a question in the KV cache."""
    answerers = {name: SHOP.answerer(settings) for name, settings in variants.items()}

    def score(name: str, file: str, sample: ShopSample) -> SampleScore:
        model = Model(engine, Deadline.after(1e6), has_slack=name != "one opinion")
        answers = answerers[name].answers(SHOP.question(sample), model)
        answer = next(answers) if name == "no model" else list(answers)[-1]
        scored = score_sample(sample, Prediction(0, answer.output))
        return replace(scored, task=f"{file} {sample.task}")

    with (
        stored_engine(next(iter(variants.values())), store) as engine,
        ThreadPoolExecutor(_ROWS_AT_ONCE) as pool,
    ):
        scores = list(pool.map(lambda row: [score(name, *row) for name in variants], rows))
    return dict(zip(variants, zip(*scores, strict=True), strict=True))


def cells_of(columns: Columns) -> list[str]:
    first, *others = (task_values(scores) for scores in columns.values())
    mean = mean_over_tasks(first.values())
    cells = [f"{mean.value:.3f} ({mean.low:.2f}–{mean.high:.2f})"]
    for tasks in others:
        gain = mean_over_tasks(tasks[task] - first[task] for task in tasks)
        score = mean_over_tasks(tasks.values()).value
        cells.append(f"{score:.3f}: {gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})")
    return cells


def show(rows: Sequence[Row], columns: Columns) -> None:
    groups: dict[tuple[int, str], list[int]] = defaultdict(list)
    for at, (file, sample) in enumerate(rows):
        kind = sample.task_type
        for group in enumerate([f"task {sample.task}", f"{file}, {kind}", str(kind), file]):
            groups[group].append(at)
    print("", "mean over tasks", "rows", *columns, "", sep=" | ")
    for (_, name), places in sorted(groups.items()):
        members = {column: [scores[at] for at in places] for column, scores in columns.items()}
        print("", name, len(places), *cells_of(members), "", sep=" | ")
    if places := groups.get((2, str(Kind.CHOICE)), []):
        pooled = {
            c: [replace(scores[at], task="") for at in places] for c, scores in columns.items()
        }
        print("", "choices, pooled", len(places), *cells_of(pooled), "", sep=" | ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--every", type=int, default=1, help="Take every Nth row.")
    parser.add_argument("--variant", action="append", choices=VARIANTS)
    parser.add_argument(
        "--tuned", action="append", type=Path, default=[], help="An adapter or a model's folder."
    )
    parser.add_argument("--store", type=Path, default=STORE)
    arguments = parser.parse_args()
    rows = [
        (path.name, sample)
        for path in arguments.files
        for sample in SHOP.read(path, ShopSettings())[:: arguments.every]
    ]
    names = arguments.variant or ["shoptalk", "direct", "no model"]
    runs = [{name: ShopSettings.load(model=arguments.model, **VARIANTS[name]) for name in names}]
    for folder in arguments.tuned:
        is_adapter = (folder / "adapter_config.json").is_file()
        model = (
            {"model": arguments.model, "adapter": folder} if is_adapter else {"model": str(folder)}
        )
        runs.append({folder.name: ShopSettings.load(**model)})
    columns: dict[str, Sequence[SampleScore]] = {}
    for variants in runs:
        columns |= score_rows(rows, variants, arguments.store)
    show(rows, columns)


if __name__ == "__main__":
    main()
