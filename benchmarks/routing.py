"""How often the form of the answer is told rightly, by the cues alone and with the model.

    python -m benchmarks.routing [--model M] [--file FILE]

A model wrote and labelled both files without seeing the router. The template and the bonuses were
chosen on wordings_train.jsonl.
"""

import argparse
from pathlib import Path

from benchmarks.stored_outputs import stored_engine
from solution.engine.contract import Deadline
from solution.files.records import read_records
from solution.methods.model import Model
from solution.settings import Settings
from solution.shop.routing.form_choice import choose_form
from solution.shop.routing.router import read_question
from solution.templates import Templates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument(
        "--file", type=Path, default=Path(__file__).with_name("wordings_test.jsonl")
    )
    arguments = parser.parse_args()
    rows = [record.value for record in read_records(arguments.file)]
    by_cues = with_model = 0
    with stored_engine(Settings.load(model=arguments.model)) as engine:
        model, templates = Model(engine, Deadline.after(1e6)), Templates()
        for row in rows:
            routing = read_question(row["input_field"], False)
            is_open = len(routing.forms) > 1
            form = choose_form(routing, templates, model) if is_open else routing.guess.form
            by_cues += routing.guess.form == row["form"]
            with_model += form == row["form"]
            if form != row["form"]:
                print(f"{row['form']} taken for {form}: {row['input_field']!r}")
    print(f"Of {len(rows)}: {by_cues} right by the cues alone, and {with_model} with the model.")


if __name__ == "__main__":
    main()
