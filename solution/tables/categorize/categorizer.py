"""A product's place in a taxonomy: similarity shortlists the paths, and the model picks one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from solution.engine.contract import EngineError, Prompt
from solution.methods.encoder import EncoderChoice
from solution.methods.fusion import fuse
from solution.methods.model import SHORTLISTED, Model
from solution.methods.pick import label_logprobs, label_logprobs_of_each, one_token_labels, softmax
from solution.methods.shortlist import OptionIndex
from solution.methods.specialists.classifier import LABEL
from solution.notices import say_once
from solution.runs.family import FALLBACK, Answer, Answerer
from solution.runs.training_rows import NOT_SHOWN, TrainingExample, UntrainableError
from solution.tables.examples import Examples
from solution.templates import Templates

# What is added to the model's log-probability of a path. All but the votes' were chosen on training
# rows. A model likes the safe parent where shops file under its child.
_WEIGHTS = {"similarity": 20.0, "parent": -3.0, "votes": 2.0}


@dataclass(frozen=True, slots=True)
class Categorization:
    text: str
    kept: str = ""  # the path that the shop has already given it


def filed_under(path: str, ids: Mapping[str, str], **details: Any) -> Answer:
    return Answer(path, details | ({"category_id": ids[path]} if ids.get(path) else {}))


def needing_no_model(question: Categorization, ids: Mapping[str, str]) -> Answer | None:
    if question.kept:
        return filed_under(question.kept, ids, method="kept", confidence=1.0)
    return None if question.text.strip() else Answer("", {"method": "empty", "confidence": 0.0})


class Categorizer(Answerer[Categorization]):
    def __init__(
        self,
        templates: Templates,
        categories: Mapping[str, str],
        encoders: EncoderChoice,
        examples: Examples | None = None,
    ) -> None:
        """`categories` are the paths, each with its id or nothing."""
        self._templates, self._paths, self._examples = templates, categories, examples
        self._index = OptionIndex(list(categories), encoders)
        self._parents = {path.rpartition(">")[0].strip() for path in categories}
        self._picks = True

    def prepare(self, model: Model) -> None:
        self._picks = can_pick(self._templates, model, instead="similarity alone picks categories")

    def fallback(self, question: Categorization) -> Answer:
        return Answer("", {"confidence": 0.0})

    def prefix_key(self, question: Categorization) -> tuple[int, ...]:
        return self._examples.places(question.text) if self._examples else ()

    def answers(self, question: Categorization, model: Model) -> Iterator[Answer]:
        if plain := needing_no_model(question, self._paths):
            yield plain
            return
        text = question.text
        examples = self._nearest(text)
        votes = Counter(path for _, path in examples)
        listed = self._index.shortlist(text, votes, model.deadline)
        signals = {
            "similarity": np.array([*listed.values()]),
            "votes": np.array([votes[path] for path in listed]),
            "parent": np.array([path in self._parents and path not in votes for path in listed]),
        }
        evidence = dict(zip(listed, fuse(signals, _WEIGHTS, len(listed)), strict=True))
        nearest = max(evidence, key=evidence.__getitem__)
        yield filed_under(nearest, self._paths, method="nearest", confidence=0.0)
        yield self._pick(text, evidence, examples, model)

    def training_examples(
        self, question: Categorization, reference: str
    ) -> Iterator[TrainingExample]:
        if needing_no_model(question, self._paths):
            return
        examples = self._nearest(question.text)
        voted = dict.fromkeys(path for _, path in examples)
        paths = list(self._index.shortlist(question.text, voted, None))
        if reference not in paths:
            raise UntrainableError(NOT_SHOWN)
        prompt, labels = _prompt(self._templates, question.text, paths, examples)
        yield TrainingExample(prompt, labels[paths.index(reference)], ends_turn=False)

    def _nearest(self, text: str) -> list[tuple[str, str]]:
        examples = self._examples.nearest(text) if self._examples else []
        return [(e.text, e.labels[LABEL]) for e in examples if e.labels[LABEL] in self._paths]

    def _pick(
        self,
        text: str,
        evidence: Mapping[str, float],
        examples: Sequence[tuple[str, str]],
        model: Model,
    ) -> Answer:
        paths = list(evidence)
        if not self._picks:
            chances = softmax(np.array([*evidence.values()]))
            details = {"method": "nearest", "confidence": round(float(chances.max()), 4)}
            nearest = filed_under(paths[chances.argmax()], self._paths, **details, skipped="pick")
            return replace(nearest, marks=(FALLBACK,))
        if len(paths) < len(self._paths):
            model.marks.add(SHORTLISTED)
        prompt, labels = _prompt(self._templates, text, paths, examples)
        chances = softmax(label_logprobs(model, prompt, labels) + np.array([*evidence.values()]))
        best, confidence = paths[int(chances.argmax())], round(float(chances.max()), 4)
        return filed_under(best, self._paths, method="picked", confidence=confidence)


def can_pick(templates: Templates, model: Model, instead: str) -> bool:
    """A model that misfiles plain products would overrule evidence that does not."""
    lines = templates.lines("catalog/categorize_trials")
    texts, paths = zip(*(line.split(" | ") for line in lines), strict=True)
    shown = sorted(paths)
    prompts, labels = zip(*(_prompt(templates, text, shown, ()) for text in texts), strict=True)
    with suppress(EngineError):  # each row then deals with its own failure
        rows = label_logprobs_of_each(model, prompts, labels[0])
        true = rows[range(len(texts)), list(map(shown.index, paths))]
        if (wrong := int((true < rows.max(axis=1)).sum())) > len(texts) / 3:
            say_once(
                f"this model misfiled {wrong} of {len(texts)} plain products in a start-up "
                f"check, so {instead}; a larger --model does better"
            )
            return False
    return True


def _prompt(
    templates: Templates, text: str, paths: Sequence[str], examples: Sequence[tuple[str, str]]
) -> tuple[Prompt, list[str]]:
    labels = one_token_labels(range(len(paths)))
    prompt = templates.prompt(
        "catalog/categorize",
        text=text,
        paths=_without_root(paths),
        labels=labels,
        examples=examples,
    )
    return prompt, labels


def _without_root(paths: Sequence[str]) -> Sequence[str]:
    """A first step that all the paths share costs tokens and tells none apart."""
    roots, _, rests = zip(*(path.partition(" > ") for path in paths), strict=True)
    return rests if len(set(roots)) == 1 and all(rests) else paths
