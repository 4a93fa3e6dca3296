"""Baselines for `extract`: a prompt that asks for JSON, or a look-up of labelled rows' values.

    python -m benchmarks.extract_baselines FILE COLUMN FIELD... [--look-up TRAIN] > answers.jsonl

`shoptalk score extract` reads the answers.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.stored_outputs import STORE, stored_engine
from solution.engine.contract import Deadline, Engine, GenerateRequest, Message, Prompt
from solution.files.tables import read_sheet
from solution.settings import Settings
from solution.tables.extract.values import Values

_INSTRUCTION = (
    "Extract these attributes from the user's text: {fields}. Reply with one line of JSON that has "
    "those keys. Copy each value exactly from the text, and use null if the text does not state it."
)


def prompted(texts: Sequence[str], fields: Sequence[str], engine: Engine) -> Iterator[Values]:
    """A value that is not in its text is dropped, and a reply that is not JSON has none."""
    system = Message("system", _INSTRUCTION.format(fields=", ".join(fields)))
    prompts = [Prompt((system, Message("user", text)), prefill='{"') for text in texts]
    requests = [GenerateRequest(prompt, 100, stop=("}",)) for prompt in prompts]
    for text, reply in zip(texts, engine.generate(requests, Deadline.after(1e6)), strict=True):
        try:
            found = json.loads('{"' + reply.texts[0] + "}")
        except ValueError:
            found = {}
        values = {name: str(found.get(name) or "").lower() for name in fields}
        yield {name: value if value in text.lower() else None for name, value in values.items()}


def looked_up(texts: Sequence[str], fields: Sequence[str], labelled: Path) -> Iterator[Values]:
    """Each field's longest known value that the text has as whole words."""
    sheet = read_sheet(labelled, [f"true_{name}" for name in fields])
    known = {name: list(filter(None, sheet.column(f"true_{name}"))) for name in fields}
    for text in texts:
        padded = f" {' '.join(text.lower().split())} "
        yield {
            name: max((v for v in values if f" {v.lower()} " in padded), key=len, default=None)
            for name, values in known.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("column")
    parser.add_argument("fields", nargs="+")
    parser.add_argument("--look-up", type=Path, help="A table with a true_ column for each field.")
    parser.add_argument("--model")
    parser.add_argument("--store", type=Path, default=STORE)
    options = parser.parse_args()
    texts = read_sheet(options.file, [options.column]).column(options.column)
    if options.look_up:
        answers = list(looked_up(texts, options.fields, options.look_up))
    else:
        with stored_engine(Settings.load(model=options.model), options.store) as engine:
            answers = list(prompted(texts, options.fields, engine))
    for at, values in enumerate(answers):
        print(json.dumps({"id": at, "output": values}))


if __name__ == "__main__":
    main()
