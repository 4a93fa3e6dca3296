"""Labelling texts: by a classifier, or by the model where none is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import orjson

from solution.emotion.classifier import EmotionClassifier
from solution.emotion.files import is_pairs_file, read_texts
from solution.emotion.labels import NAMES, OTHER
from solution.engine.contract import Deadline, EngineError
from solution.engine.default_deadline import with_default_deadline
from solution.engine.launch import start_engine
from solution.errors import InputError, ShoptalkError
from solution.files.stored import write_atomically
from solution.methods.chinese import unspaced
from solution.methods.corpus import Pair
from solution.methods.encoder import Vector
from solution.methods.meter import Meter
from solution.methods.model import Model
from solution.methods.pick import label_logprobs_of_each
from solution.runs.admission.dispatcher import Dispatcher, SampleJob
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.templates import Templates

Item = TypeVar("Item")
Labeller = Callable[[Sequence[str]], list[int]]

_BATCH = 2048
_SURE_ENOUGH_TO_INDEX = 0.45


def model_probabilities(model: Model, templates: Templates, texts: Sequence[str]) -> Vector:
    prompts = [templates.prompt("emotion/classify", said=unspaced(t), names=NAMES) for t in texts]
    return np.exp(label_logprobs_of_each(model, prompts, list(map(str, range(len(NAMES))))))


def relabelled(pairs: Iterable[Pair], classifier: EmotionClassifier) -> Iterator[Pair]:
    """A reply that the classifier is unsure of counts as Other, so it is not offered as emotional."""
    for batch in _batches(pairs):
        probabilities = classifier.probabilities([pair.reply for pair in batch], quick=True)
        labels = np.where(
            probabilities.max(axis=1) >= _SURE_ENOUGH_TO_INDEX, probabilities.argmax(axis=1), OTHER
        )
        yield from (
            Pair(pair.prompt, pair.reply, int(label))
            for pair, label in zip(batch, labels, strict=True)
        )


@contextmanager
def open_labeller(classifier: Path | None, settings: Settings) -> Iterator[Labeller]:
    if classifier is not None:
        loaded = EmotionClassifier.load(classifier)
        yield lambda texts: loaded.probabilities(texts).argmax(axis=1).tolist()
        return
    templates = Templates(settings.templates)
    dispatcher = Dispatcher()
    with closing(start_engine(settings)) as engine:
        engine.wait_ready()
        settings = with_default_deadline(settings, engine)

        def label(text: str, meter: Meter) -> int:
            model = Model(engine, Deadline.after(settings.deadline), meter=meter)
            return int(model_probabilities(model, templates, [text]).argmax())

        def job(text: str) -> SampleJob[int]:
            # A Chinese character is about a token, and a job's size is counted in thirds of one.
            meter = Meter()
            return SampleJob(partial(label, text, meter), 3 * len(text), settings.deadline, meter)

        def label_all(texts: Sequence[str]) -> list[int]:
            jobs = map(job, texts)
            return list(dispatcher.in_order(jobs, engine.capabilities, engine.wait_ready))

        try:
            yield label_all
        except EngineError as error:
            raise ShoptalkError(
                f"the model failed: {error}; give --classifier, which needs no language model"
            ) from error


def classify_file(
    source: Path, out: Path | None, classifier: Path | None, settings: Settings
) -> Table:
    """Relabel into `out`, in the input's shape. The table has scores if the input has labels."""
    if out and out.exists():
        raise InputError(f"{out}: exists already; give --out a new name")
    next(read_texts(source, settings.encoding))
    texts: list[str] = []
    given: list[int | None] = []
    found: list[int] = []
    with open_labeller(classifier, settings) as labeller:
        for batch in _batches(islice(read_texts(source, settings.encoding), settings.limit)):
            texts += [post.post for post in batch]
            given += [post.label for post in batch]
            found += labeller([post.post for post in batch])
    if out:
        _write_relabelled(
            out,
            list(zip(texts, found, strict=True)),
            as_pairs=is_pairs_file(source, settings.encoding),
        )
    if None in given:
        return Table(
            "Emotions",
            ("text", "emotion"),
            [(t, NAMES[n]) for t, n in zip(texts, found, strict=True)],
        )
    from sklearn.metrics import accuracy_score, f1_score

    scores = [
        ("accuracy", accuracy_score(given, found)),
        ("macro F1", f1_score(given, found, average="macro")),
    ]
    return Table(
        "Agreement with the file's labels", ("metric", "value"), [("texts", len(found)), *scores]
    )


def _write_relabelled(out: Path, rows: list[tuple[str, int]], *, as_pairs: bool) -> None:
    if as_pairs:
        write_atomically(out, orjson.dumps(list(zip(rows[::2], rows[1::2], strict=False))))
    elif out.suffix == ".json":
        write_atomically(out, orjson.dumps(rows))
    else:
        write_atomically(
            out, "".join(f"{' '.join(text.split())}\t{label}\n" for text, label in rows).encode()
        )


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, _BATCH)), [])
