"""`train extract`."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solution.errors import InputError
from solution.methods.specialists import Description, LabelledText, Tagged, Tagger
from solution.methods.specialists.confidence import fit_calibration, most_confident_half
from solution.methods.specialists.windows import (
    MOST_CHARACTERS,
    Window,
    occurrences,
    plain_value,
    split_unspaced_text,
    windows_of,
)
from solution.notices import log
from solution.runs.scorecard import Table
from solution.settings import MULTILINGUAL_ENCODER
from solution.training.specialists.labelled_rows import rows_to_extract
from solution.training.specialists.settings import TaggerTraining
from solution.training.specialists.trainer import (
    ProgressBar,
    TableObjective,
    enough_rows,
    fit_specialist,
)

if TYPE_CHECKING:
    from solution.methods.specialists.backbone import Backbone
    from solution.methods.specialists.span_network import SpanNetwork, TaggedWindow

_SWAPPED_VALUES = 0.2
_MASKED_TOKENS = 0.05
_HIDDEN_GROUPS = 0.25  # so that the tagger also answers a row with no group


def train_extract(
    source: Path, out: Path, settings: TaggerTraining, progress: ProgressBar
) -> Table:
    examples = enough_rows(rows_to_extract(source, settings), source, settings)
    fields = tuple(dict.fromkeys(field for example in examples for field in example.labels))
    _check_values(examples, fields, source)
    used: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        if example.group:
            used[example.group].update(name for name, value in example.labels.items() if value)
    description = Description(
        kind="extract",
        base=Tagging.base_for([example.text for example in examples], settings),
        fields=fields,
        groups={group: tuple(f for f in fields if f in used[group]) for group in sorted(used)},
    )
    return fit_specialist(Tagging(examples, description), out, settings, progress)


def _check_values(examples: Sequence[LabelledText], fields: Sequence[str], source: Path) -> None:
    values = [(f, v, e.text) for e in examples for f, v in e.labels.items() if v]
    absent = [(f, v) for f, v, text in values if not occurrences(v, text[:MOST_CHARACTERS])]
    if len(absent) == len(values):
        raise InputError(
            f"{source}: no true value is in its row's text, and a specialist can only copy; "
            "check --text, or use `train categorize` for labels"
        )
    if absent:
        log.warning(
            "%d of %d values are not in their row's text, and cannot be learnt; one is '%s' for %s",
            *(len(absent), len(values), absent[0][1], absent[0][0]),
        )
    learnable = Counter(f for f, _, _ in values) - Counter(f for f, _ in absent)
    if unlearnt := [field for field in fields if field not in learnable]:
        log.warning(
            "no row has a value to learn for %s, which will stay empty", ", ".join(unlearnt)
        )


class Tagging(TableObjective["TaggedWindow"]):
    # It led MiniLM by 0.004 on held-out training rows.
    english_base = "intfloat/e5-small-v2"
    multilingual_base = MULTILINGUAL_ENCODER
    batch_size = 16
    learning_rate = 2e-4
    rows_to_see = 12_000
    most_epochs = 20

    def build(self, backbone: "Backbone", training: Sequence[LabelledText]) -> "SpanNetwork":
        from solution.methods.specialists.span_network import SpanNetwork

        split_unspaced_text(backbone.tokenizer)
        self._network = SpanNetwork(backbone, self.description)
        self._tokenizer, self._mask_id = backbone.tokenizer, backbone.mask_id
        self._values: dict[tuple[str | None, str], list[str]] = defaultdict(list)
        for example in training:
            for field, value in example.labels.items():
                for start, end in occurrences(value, example.text)[:1]:
                    self._values[example.group, field].append(example.text[start:end])
        return self._network

    def items(self, examples: Sequence[LabelledText], rng: random.Random) -> list["TaggedWindow"]:
        from solution.methods.specialists.span_network import TaggedWindow

        items = []
        for example in examples:
            text, labels = self._with_swapped_values(example, rng)
            windows = windows_of(text, self._tokenizer)
            found = {f: [w.find(value) for w in windows] for f, value in labels.items() if value}
            # A value that no window holds says nothing of its field.
            known = [field for field in labels if field not in found or any(found[field])]
            for at, window in enumerate(windows):
                self._mask_some(window, rng)
                group = example.group if rng.random() > _HIDDEN_GROUPS else None
                spans = {field: found[field][at] if field in found else [] for field in known}
                items.append(TaggedWindow(window, group, spans))
        return items

    def length(self, item: "TaggedWindow") -> int:
        return len(item.window.ids)

    def loss(self, batch: Sequence["TaggedWindow"]) -> Any:
        return self._network.loss(batch)

    def evaluate(
        self, training: Sequence[LabelledText], held_out: Sequence[LabelledText]
    ) -> Description:
        tagger = Tagger(self.description, self._network, training)
        texts = [example.text for example in held_out]
        candidates = tagger.candidates(texts, [example.group for example in held_out])
        judged = [
            (c.evidence, plain_value(c.value) == plain_value(example.labels[c.field]))
            for example, found in zip(held_out, candidates, strict=True)
            for c in found
            if c.field in example.labels
        ]
        calibration = fit_calibration(judged)
        tagger.description = self.description.model_copy(update={"calibration": calibration})
        empties = [
            ([tagged.confidences[field]], not true)
            for example, tagged in zip(held_out, map(tagger.choose, texts, candidates), strict=True)
            for field, true in example.labels.items()
            if tagged.values[field] is None
        ]
        tagger.description = tagger.description.model_copy(
            update={"empty_calibration": fit_calibration(empties)}
        )
        rows = list(zip(held_out, map(tagger.choose, texts, candidates), strict=True))
        half = most_confident_half([tagged.confidence for _, tagged in rows])
        figures = {
            "held-out F1": _f1(rows),
            "held-out F1, the more confident half": _f1([rows[at] for at in half]),
        }
        return tagger.description.model_copy(update={"held_out": figures})

    def _with_swapped_values(
        self, example: LabelledText, rng: random.Random
    ) -> tuple[str, dict[str, str]]:
        """Another row's value in a value's place teaches the place, and not only the words."""
        text, labels = example.text, example.labels
        for field, value in example.labels.items():
            others = self._values.get((example.group, field))
            if value and others and rng.random() < _SWAPPED_VALUES and text.count(value) == 1:
                other = rng.choice(others)
                swapped = text.replace(value, other)
                if all(v in swapped for f, v in labels.items() if f != field and v in text):
                    text, labels = swapped, labels | {field: other}
        return text, labels

    def _mask_some(self, window: Window, rng: random.Random) -> None:
        for at in range(1, len(window.ids) - 1):
            if rng.random() < _MASKED_TOKENS:
                window.ids[at] = self._mask_id


def _f1(rows: Sequence[tuple[LabelledText, Tagged]]) -> float | None:
    pairs = [
        (plain_value(tagged.values[field]), plain_value(true))
        for example, tagged in rows
        for field, true in example.labels.items()
    ]
    given = sum(bool(found) + bool(true) for found, true in pairs)
    return 2 * sum(found == true != "" for found, true in pairs) / given if given else None
