"""Fit the default weights of shop/answers/weights.py, on the readings of several models at once.

python -m benchmarks.default_weights fresh_train.jsonl mixed_train.jsonl --model A --model B
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.calibration_rows import Row, calibration_rows
from benchmarks.stored_outputs import stored_engine
from solution.engine.contract import Deadline
from solution.files.records import read_records
from solution.methods.encoder import EncoderPair
from solution.methods.fusion import Observation, fit_weights
from solution.methods.model import Model
from solution.methods.pick import label_logprobs
from solution.shop.answers.context import ShopContext
from solution.shop.question import Kind
from solution.shop.routing.router import route
from solution.shop.similarity import similarity_signals
from solution.shop.task import ShopSettings, shop_prompts

DERIVED = {"written": 22, "product_types": 6, "attribute_values": 8, "with_no_answer_option": 8}
# How many rows of each task, and the most characters in one.
DRAWN = {
    "search_relation": (8, 480),
    "spanish_match": (8, 480),
    "basket_purpose": (6, 480),
    "odd_one_out": (8, 480),
    "attribute_product": (5, 480),
    "description_match": (3, 620),
    "evidence_ranking": (3, 800),
    "search_ranking": (3, 800),
    "product_ranking": (3, 800),
    "review_snippets": (3, 800),
    "review_aspects": (3, 800),
    "bought_together": (3, 950),
    "category_products": (3, 950),
}
SIGNALS = ("label", "cosine", "cosine_asked")
_PULL = 1.0


def training_rows(fresh: Path, mixed: Path) -> Iterator[Row]:
    derived = calibration_rows(mixed)
    for task, count in DERIVED.items():
        yield from [row for row in derived if row["task_name"] == task][:count]
    rows = [record.value for path in (fresh, mixed) for record in read_records(path)]
    for task, (count, longest) in DRAWN.items():
        own = [r for r in rows if r["task_name"] == task and len(r["input_field"]) <= longest]
        random.Random(1).shuffle(own)
        yield from own[:count]


def observations(row: Row, context: ShopContext, model: Model) -> Iterator[Observation]:
    """One for each place of the answer that the model gives unaided, while a right option is left."""
    question, reference = route(row["input_field"], row["is_multiple_choice"]), row["output_field"]
    is_ranking = question.kind is Kind.RANKING
    gains = np.exp2(reference) - 1 if is_ranking else 1.0 * np.isin(question.labels, reference)
    labels = [option.shown_label for option in question.options]
    prompt, similarity = (
        context.prompts.label(question),
        similarity_signals(question, context.encoders),
    )
    left = list(range(len(labels)))
    while len(labels) - len(left) < question.count and len(left) > 1 and gains[left].any():
        scores = label_logprobs(model, prompt, labels)
        signals = {name: values[left] for name, values in (similarity | {"label": scores}).items()}
        yield Observation(signals, gains[left].astype(np.float64))
        picked = left.pop(int(scores[left].argmax()))
        prompt = replace(prompt, prefill=f"{prompt.prefill}{labels[picked]}, ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fresh", type=Path)
    parser.add_argument("mixed", type=Path)
    parser.add_argument("--model", action="append", required=True)
    arguments = parser.parse_args()
    seen: dict[str, list[Observation]] = {"CHOICE": [], "LIST": []}
    for name in arguments.model:
        settings = ShopSettings.load(model=name)
        context = ShopContext(shop_prompts(settings), EncoderPair.load(settings))
        with stored_engine(settings) as engine:
            model = Model(engine, Deadline.after(1e6))
            for row in training_rows(arguments.fresh, arguments.mixed):
                group = "CHOICE" if row["is_multiple_choice"] else "LIST"
                seen[group] += observations(row, context, model)
    for group, rows in seen.items():
        fitted = fit_weights(rows, SIGNALS, {"label": 1.0}, _PULL)
        label = fitted.pop("label")
        print(group, "=", {name: round(weight / label, 1) for name, weight in fitted.items()})


if __name__ == "__main__":
    main()
