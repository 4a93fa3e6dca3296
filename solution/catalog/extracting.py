"""Fields of a text. An open one is copied from the text, and a closed one is picked from its list."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from solution.catalog.fields import WantedField
from solution.engine.grammar import literal
from solution.files.tables import column_name
from solution.methods.copying import Source
from solution.methods.model import Model
from solution.methods.pick import label_logprobs, one_token_labels, yes_log_odds
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

Values = dict[str, str | None]

NOT_IN_TEXT = "not_in_text"  # the model gave a value that the text does not hold, which is left out
_TOKENS_A_FIELD = 32
_COLON = re.compile("[:：]")
# The log-odds of a second look below which a value is dropped, chosen on QueryNER's training rows.
_DOUBTED_BELOW = -1.5


@dataclass(frozen=True, slots=True)
class Extraction:
    text: str
    fields: tuple[WantedField, ...]


class Extractor(Answerer[Extraction]):
    def __init__(self, templates: Templates, examples: Sequence[tuple[str, Values]] = ()) -> None:
        self._templates, self._examples = templates, examples

    def last_resort(self, question: Extraction) -> Answer:
        return Answer(dict.fromkeys(field.name for field in question.fields))

    def answers(self, question: Extraction, model: Model) -> Iterator[Answer]:
        values: Values = self.last_resort(question).output
        yield Answer(values, {"method": "empty"})
        if not question.text.strip():
            return
        marks: tuple[str, ...] = ()
        if copied := [field for field in question.fields if not field.values]:
            found, marks = self._copy(question.text, copied, model)
            values = values | found
            yield Answer(values, {"method": "copied"}, marks)
        for field in (field for field in question.fields if field.values):
            values = values | {field.name: self._pick(question.text, field, model)}
            yield Answer(values, {"method": "copied"}, marks)
        if not model.hurried and (doubted := self._doubted(question.text, copied, values, model)):
            yield Answer(
                values | dict.fromkeys(doubted), {"method": "copied", "doubted": doubted}, marks
            )

    def _copy(
        self, text: str, fields: list[WantedField], model: Model
    ) -> tuple[Values, tuple[str, ...]]:
        prompt = self._templates.prompt(
            "catalog/extract", text=text, fields=fields, examples=self._examples
        )
        source = Source(text)
        labels = [f"\n{field.name}: " for field in fields]
        # A user's own template may not start the reply with the first field's name.
        labels[0] = "" if prompt.prefill else labels[0].lstrip()
        grammar = source.grammar(" ".join(f"{literal(label)} value" for label in labels))
        tokens = _TOKENS_A_FIELD * len(fields)
        written = model.write(prompt, tokens, stop=("\n\n",), grammar=grammar)
        lines = _by_field(fields, prompt.prefill, written)
        values: Values = {}
        marks: tuple[str, ...] = () if len(lines) == len(fields) else UNUSABLE
        for name, line in lines.items():
            spans = source.spans_in(line, several=False) if line.strip() else []
            values[name] = spans[0] if spans else None
            marks += (NOT_IN_TEXT,) * (spans is None)
        return values, marks

    def _doubted(
        self, text: str, fields: list[WantedField], values: Values, model: Model
    ) -> Values:
        """A model that is asked for a brand tends to find one, so it looks at each value again."""
        found = [field for field in fields if values[field.name]]
        prompts = [
            self._templates.prompt("catalog/is_value", text=text, field=f, value=values[f.name])
            for f in found
        ]
        verdicts = zip(found, yes_log_odds(model, prompts), strict=True)
        return {f.name: values[f.name] for f, log_odds in verdicts if log_odds < _DOUBTED_BELOW}

    def _pick(self, text: str, field: WantedField, model: Model) -> str | None:
        labels = one_token_labels(range(len(field.values) + 1))
        prompt = self._templates.prompt(
            "catalog/closed_field", text=text, field=field, labels=labels
        )
        return (*field.values, None)[int(label_logprobs(model, prompt, labels).argmax())]


def _by_field(fields: Sequence[WantedField], prefill: str, written: str) -> dict[str, str]:
    names = {column_name(field.name): field.name for field in fields}
    # A chat server may write the prefill again, or start after it.
    says_it_again = column_name(_COLON.split(written)[0].strip("-* ")) == next(iter(names))
    lines: dict[str, str] = {}
    for line in (written if says_it_again else prefill + written).split("\n"):
        label, *value = _COLON.split(line, maxsplit=1)
        if value and (name := names.get(column_name(label.strip("-* ")))):
            lines.setdefault(name, value[0])
    return lines
