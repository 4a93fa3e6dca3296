"""What a wrong route costs: the score of labelled questions that are answered as another form.

    python -m benchmarks.wrong_routes FILE... [--model M] [--rows 12]

Each form is mistaken for the one that the router most often confuses it with.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from benchmarks.stored_outputs import stored_engine
from solution.cli.terminal import show_table
from solution.engine.contract import Deadline
from solution.methods.model import Model
from solution.runs.family import Prediction
from solution.runs.scorecard import Table
from solution.runs.statistics import mean_over_tasks, task_values
from solution.shop.answering import ShopAnswerer
from solution.shop.evaluation.files import read_shop
from solution.shop.evaluation.samples import ShopSample
from solution.shop.evaluation.scoring import score_sample
from solution.shop.examples import labelled_example
from solution.shop.question import Form, Kind, Writing
from solution.shop.routing.router import read_question
from solution.shop.task import ShopSettings
from solution.training.scoring import shop_context

MISTAKES: list[tuple[Form, Form]] = [
    (Kind.ENTITIES, Writing.CATEGORIES),
    (Kind.ENTITIES, Writing.EXPLANATION),
    (Writing.CATEGORIES, Kind.ENTITIES),
    (Writing.TITLE, Writing.EXTRACTION),
    (Writing.EXTRACTION, Writing.ANSWER),
    (Kind.RANKING, Kind.RETRIEVAL),
]


def by_form(files: list[Path]) -> dict[Form, list[ShopSample]]:
    samples = defaultdict(list)
    for sample in (sample for path in files for sample in read_shop(path)):
        routing = read_question(sample.input_field, sample.is_multiple_choice)
        if (example := labelled_example(sample, routing)) and example.knows_form:
            samples[example.question.form].append(sample)
    return samples


def score_as(
    forms: list[Form], samples: list[ShopSample], answerer: ShopAnswerer, model: Model
) -> float:
    scores = []
    for number, sample in enumerate(samples):
        *_, answer = answerer.answers_as(forms, read_question(sample.input_field, False), model)
        scores.append(score_sample(sample, Prediction(number, answer.output)))
    return mean_over_tasks(task_values(scores).values()).value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument(
        "--rows", type=int, default=12, help="For each form; twice that for entities."
    )
    arguments = parser.parse_args()
    settings = ShopSettings.load(model=arguments.model)
    answerer, samples, rows = ShopAnswerer(shop_context(settings)), by_form(arguments.files), []
    with stored_engine(settings) as engine:
        model = Model(engine, Deadline.after(1e6))
        for right, wrong in MISTAKES:
            count = arguments.rows * (2 if right is Kind.ENTITIES else 1)
            taken = samples[right][:: max(1, len(samples[right]) // count)][:count]
            routes = [right], [wrong], [wrong, right]
            scores = [score_as(forms, taken, answerer, model) for forms in routes]
            rows.append((right, wrong, len(taken), *scores))
    headings = "form", "taken for", "rows", "right route", "wrong and sure", "wrong and unsure"
    show_table(Table("Scores after a forced route", headings, rows))


if __name__ == "__main__":
    main()
