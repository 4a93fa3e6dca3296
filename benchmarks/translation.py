"""The chrF of `translate` on the translation questions of a ShopBench-shaped file.

python -m benchmarks.translation mixed_test.jsonl --model M

The baseline is the template in zero_shot/, which has no few-shot examples.
"""

import argparse
import re
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from sacrebleu import corpus_chrf, sentence_chrf

from solution.catalog.translating import Translation, Translator
from solution.engine.contract import SupervisedEngine
from solution.engine.launch import start_engine
from solution.files.records import read_records
from solution.runs.solver import Solver
from solution.settings import Settings
from solution.shop.routing.router import route
from solution.templates import Templates

ZERO_SHOT = Path(__file__).with_name("zero_shot")


def translations(path: Path) -> Iterator[tuple[Translation, str]]:
    for row in (record.value for record in read_records(path)):
        if row["task_name"] == "translation":
            question = route(row["input_field"], False)
            text = re.sub(r'^"(.*)"$', r"\1", question.source)
            yield Translation(text, question.language or "English"), row["output_field"]


def measure(path: Path, engine: SupervisedEngine, settings: Settings) -> None:
    questions, references = zip(*islice(translations(path), settings.limit), strict=True)
    print(f"chrF {corpus_chrf([q.text for q in questions], [references]).score:.1f} by copying")
    for name, folder in (("few-shot", None), ("zero-shot", ZERO_SHOT)):
        started = time.monotonic()
        solver = Solver[Translation](Translator(Templates(folder)), engine, settings)
        predictions = solver.solve_in_order(questions)
        seconds = time.monotonic() - started
        for prediction, reference in zip(predictions, references, strict=True):
            score = sentence_chrf(prediction.output, [reference]).score
            print(f"{score:5.1f} {prediction.output}", *prediction.marks, sep="\t")
        score = corpus_chrf([prediction.output for prediction in predictions], [references]).score
        calls = sum(prediction.details["model_calls"] for prediction in predictions)
        print(f"chrF {score:.1f} {name}: {len(questions)} rows, {calls} calls, {seconds:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    chosen = Settings.load(model=arguments.model, limit=arguments.limit, deadline=120)
    with closing(start_engine(chosen)) as started_engine:
        started_engine.wait_ready()
        measure(arguments.file, started_engine, chosen)
