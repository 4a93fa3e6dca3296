"""How often the form of the answer is told rightly, by the cues alone and with the model.

    python -m benchmarks.routing [--model M] [--file FILE]

A model wrote and labelled both files without seeing the router. The template and the bonuses were
chosen on wordings_train.jsonl.
"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.stored_outputs import stored_engine
from solution.engine.contract import Deadline
from solution.files.records import read_records
from solution.methods.model import Model
from solution.settings import Settings
from solution.shop.answering import ShopAnswerer
from solution.shop.routing.form_choice import likely_forms
from solution.shop.routing.router import read_question
from solution.training.scoring import shop_context


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument(
        "--file", type=Path, default=Path(__file__).with_name("wordings_test.jsonl")
    )
    arguments = parser.parse_args()
    rows = [record.value for record in read_records(arguments.file)]
    right = Counter[str]()
    settings = Settings.load(model=arguments.model)
    context = shop_context(settings)
    with stored_engine(settings) as engine:
        model = Model(engine, Deadline.after(1e6))
        for row in rows:
            routing = read_question(row["input_field"], False)
            forms = [routing.guess.form]
            if len(routing.forms) > 1:
                forms = likely_forms(routing, context.prompts.templates, model)
            answered = forms[0]
            if len(forms) > 1:
                *_, answer = ShopAnswerer(context).answers_as(forms, routing, model)
                answered = answer.details["kind"]
                print(f"{row['form']}, unsure, answered as {answered}: {answer.output!r}")
            if answered != row["form"]:
                print(f"{row['form']} taken for {answered}: {row['input_field']!r}")
            right["by the cues alone"] += routing.guess.form == row["form"]
            right["as the model's likeliest"] += forms[0] == row["form"]
            right["among its likely ones"] += row["form"] in forms
            right["once the reply has decided"] += answered == row["form"]
    for how, count in right.items():
        print(f"The right form, {how}: {count} of {len(rows)}")


if __name__ == "__main__":
    main()
