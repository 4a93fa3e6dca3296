"""A field whose value is picked from a list. A long list is shortlisted, as a taxonomy is."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from solution.engine.contract import Deadline, Prompt
from solution.methods.encoder import EncoderChoice
from solution.methods.model import SHORTLISTED, Model
from solution.methods.pick import MOST_LABELS, label_logprobs, one_token_labels, softmax
from solution.methods.shortlist import OptionIndex
from solution.runs.training_rows import NOT_SHOWN, TrainingExample, UntrainableError
from solution.tables.extract.fields import WantedField
from solution.tables.extract.values import joined, value_index
from solution.templates import Templates

_SHOWN_WHOLE_CHARACTERS = 1200
_MOST_VALUES = 6
_INDEXES_KEPT = 64
# Added to the log-probability of a value that the text names. A sure model still outweighs it.
_MENTION_EVIDENCE = 3.0


class ListPicker:
    def __init__(self, templates: Templates, encoders: EncoderChoice) -> None:
        self._templates, self._encoders = templates, encoders
        self._indexes: OrderedDict[WantedField, OptionIndex] = OrderedDict()
        self._lock = threading.Lock()

    def index(self, field: WantedField, deadline: Deadline | None = None) -> OptionIndex | None:
        """None for a list that a prompt can hold whole."""
        is_short = len(field.values) < MOST_LABELS
        if is_short and sum(map(len, field.values)) <= _SHOWN_WHOLE_CHARACTERS:
            return None
        with self._lock:
            index = self._indexes.get(field)
        if index is None:
            index = OptionIndex(field.values, self._encoders, deadline)
            with self._lock:
                self._indexes[field] = index
                if len(self._indexes) > _INDEXES_KEPT:
                    self._indexes.popitem(last=False)
        return index

    def pick(
        self, text: str, field: WantedField, examples: Sequence[tuple[str, str]], model: Model
    ) -> tuple[str | None, float]:
        """The value and its probability. `examples` are texts with their values, which may be empty."""
        mentioned = value_index(field).mentioned(text)
        options = self._options(text, field, examples, model.deadline)
        if len(options) < len(field.values):
            model.marks.add(SHORTLISTED)
        picked: list[str] = []
        confidence = 1.0
        while options and len(picked) < (_MOST_VALUES if field.multiple else 1):
            prompt, labels = self._prompt(text, field, options, examples)
            evidence = _MENTION_EVIDENCE * np.array([*(o in mentioned for o in options), False])
            chances = softmax(label_logprobs(model, prompt, labels) + evidence)
            best = int(chances.argmax())
            if not picked:
                confidence = float(chances[best])
            if best == len(options):
                break
            picked.append(options.pop(best))
        return joined(picked), confidence

    def training_example(
        self, text: str, field: WantedField, examples: Sequence[tuple[str, str]], label: str
    ) -> TrainingExample:
        """Of several values, the first."""
        options = self._options(text, field, examples, None)
        first = label.split(";")[0].strip() if field.multiple else label.strip()
        value = value_index(field).canonical(first) if first else None
        if first and value not in options:
            raise UntrainableError(NOT_SHOWN)
        prompt, labels = self._prompt(text, field, options, examples)
        return TrainingExample(prompt, labels[options.index(value) if value else -1], False)

    def _options(
        self,
        text: str,
        field: WantedField,
        examples: Sequence[tuple[str, str]],
        deadline: Deadline | None,
    ) -> list[str]:
        if not (index := self.index(field, deadline)):
            return list(field.values)
        known = value_index(field)
        labelled = filter(None, (known.canonical(value) for _, value in examples))
        return list(index.shortlist(text, [*known.mentioned(text), *labelled], deadline))

    def _prompt(
        self, text: str, field: WantedField, options: list[str], examples: Sequence[tuple[str, str]]
    ) -> tuple[Prompt, list[str]]:
        """The last label is for none of them."""
        labels = one_token_labels(range(len(options) + 1))
        shown = field.model_copy(update={"values": tuple(options)})
        prompt = self._templates.prompt(
            "catalog/closed_field", text=text, field=shown, labels=labels, examples=examples
        )
        return prompt, labels
