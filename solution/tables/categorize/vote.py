"""The language model's vote among a specialist's few likeliest categories."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from solution.methods.model import SHORTLISTED, Model
from solution.methods.pick import label_logprobs, one_token_labels
from solution.methods.specialists.classifier import LABEL
from solution.runs.family import FALLBACK, Answer
from solution.tables.categorize.categorizer import can_pick, filed_under
from solution.tables.examples import Examples
from solution.templates import Templates

_MOST_SHOWN = 4
_EXAMPLE_CHARACTERS = 70
# The specialist's probabilities are fitted to the shop's rows. A chat model's are too sure.
_VOTE_WEIGHT = 0.5
_LEAST_PROBABILITY = 1e-4
_LEAST_VOTE = np.log(0.01)  # so no vote overturns odds of more than ten to one


class CategoryVote:
    def __init__(
        self, templates: Templates, categories: Mapping[str, str], examples: Examples | None
    ) -> None:
        self._templates, self._ids, self._examples = templates, categories, examples
        self._picks = True

    def prepare(self, model: Model) -> None:
        self._picks = can_pick(
            self._templates, model, instead="the specialist alone picks categories"
        )

    def answer(self, text: str, likeliest: Mapping[str, float], model: Model) -> Answer:
        """`likeliest` are the specialist's probabilities, the highest first."""
        paths = [*likeliest][:_MOST_SHOWN]
        if not self._picks:
            return replace(filed_under(paths[0], self._ids, skipped="pick"), marks=(FALLBACK,))
        if len(paths) < len(self._ids):
            model.marks.add(SHORTLISTED)
        labels = one_token_labels(range(1, len(paths) + 1))
        options = zip(labels, _without_shared_steps(paths), self._nearest(text, paths), strict=True)
        prompt = self._templates.prompt(
            "catalog/categorize_doubtful", text=text, options=[*options]
        )
        votes = np.maximum(label_logprobs(model, prompt, labels), _LEAST_VOTE)
        chances = np.maximum([likeliest[path] for path in paths], _LEAST_PROBABILITY)
        best = paths[int(np.argmax(np.log(chances) + _VOTE_WEIGHT * votes))]
        return filed_under(best, self._ids, likeliest=likeliest)

    def _nearest(self, text: str, paths: Sequence[str]) -> list[str]:
        """The start of each category's most similar row, which tells twin categories apart."""
        found: dict[str, str] = {}
        for example in self._examples.by_similarity(text) if self._examples else ():
            found.setdefault(example.labels[LABEL], example.text)
            if all(path in found for path in paths):
                break
        return [" ".join(found.get(path, "")[:_EXAMPLE_CHARACTERS].split()) for path in paths]


def _without_shared_steps(paths: Sequence[str]) -> list[str]:
    """First steps that all the paths share cost tokens and tell none apart."""
    steps = [path.split(" > ") for path in paths]
    while min(map(len, steps)) > 1 and len({path[0] for path in steps}) == 1:
        steps = [path[1:] for path in steps]
    return list(map(" > ".join, steps))
