"""Fields of a text. An open one is copied from the text, and a closed one is picked from its list."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from solution.engine.contract import EngineError, Prompt
from solution.files.tables import column_name
from solution.methods.copying import SourceText
from solution.methods.encoder import EncoderChoice
from solution.methods.grammar import literal
from solution.methods.model import Model
from solution.methods.pick import yes_log_odds
from solution.notices import say_once
from solution.runs import training_rows
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.runs.training_rows import TrainingExample, UntrainableError, yes_or_no
from solution.tables.examples import Examples
from solution.tables.extract.closed_lists import ListPicker
from solution.tables.extract.fields import WantedField
from solution.tables.extract.values import Values, as_written, joined, normalised, plain
from solution.templates import Templates

NOT_IN_TEXT = "not_in_text"  # the model gave a value that the text does not hold, which is left out
_TOKENS_A_FIELD = 32
_LONGEST_LABEL = 100

# The log-odds of a second look below which a value is dropped, chosen on QueryNER's training rows.
_DOUBTED_BELOW = -1.5
_MOST_TRIALS_FAILED = 1

Shown = list[tuple[str, dict[str, str]]]  # few-shot examples: texts and their values


@dataclass(frozen=True, slots=True)
class Extraction:
    text: str
    fields: tuple[WantedField, ...]
    group: str = ""  # the kind of product, whose labelled rows are the first to be shown


@dataclass
class _Findings:
    values: Values
    spans: dict[str, str] = field(default_factory=dict)  # the text's own words for copied values
    chances: list[float] = field(default_factory=list)  # that each decision is right
    marks: set[str] = field(default_factory=set)
    details: dict[str, Any] = field(default_factory=dict)


class Extractor(Answerer[Extraction]):
    def __init__(
        self,
        templates: Templates,
        examples: Examples | None = None,
        encoders: EncoderChoice = lambda _: None,
        *,
        gives_confidence: bool = False,
    ) -> None:
        self._templates, self._examples = templates, examples
        self._lists, self._gives_confidence = ListPicker(templates, encoders), gives_confidence
        self._looks_again = True

    def prepare(self, model: Model) -> None:
        """A model that says No to plainly true values would empty every cell."""
        trials = (line.split(" | ") for line in self._templates.lines("catalog/is_value_trials"))
        prompts = [self._value_prompt(t, WantedField(name=name), v) for t, name, v in trials]
        with suppress(EngineError):  # each row then deals with its own failure
            rejected = int((yes_log_odds(model, prompts) < _DOUBTED_BELOW).sum())
            if rejected > _MOST_TRIALS_FAILED:
                self._looks_again = False
                say_once(
                    f"this model rejected {rejected} of {len(prompts)} true values in a start-up "
                    "check, so it takes no second look at its own; a larger --model does"
                )

    def index_lists(self, fields: Iterable[WantedField]) -> None:
        """Embed the long closed lists now, so that no sample's clock runs meanwhile."""
        for wanted in fields:
            self._lists.index(wanted)

    def fallback(self, question: Extraction) -> Answer:
        return Answer(dict.fromkeys(wanted.name for wanted in question.fields))

    def prefix_key(self, question: Extraction) -> tuple[Any, ...]:
        """A prompt opens with its fields, and goes on with its examples."""
        places = (
            self._examples.places(question.text, plain(question.group)) if self._examples else ()
        )
        return tuple(wanted.name for wanted in question.fields), places

    def answers(self, question: Extraction, model: Model) -> Iterator[Answer]:
        found = _Findings(self.fallback(question).output)
        is_asked = bool(question.text.strip() and question.fields)
        yield self._answer(found, "empty", is_final=not is_asked)
        if not is_asked:
            return
        text = question.text
        if copied := [wanted for wanted in question.fields if not wanted.values]:
            self._copy(text, copied, self._nearest(question, copied), model, found)
            yield self._answer(found)
        for wanted in (wanted for wanted in question.fields if wanted.values):
            examples = [(t, given[wanted.name]) for t, given in self._nearest(question, [wanted])]
            found.values[wanted.name], chance = self._lists.pick(text, wanted, examples, model)
            found.chances.append(chance)
            yield self._answer(found)
        if self._looks_again and not model.hurried:
            self._look_again(text, copied, model, found)
        elif found.spans:
            found.details["skipped"] = "second_look"
            found.chances.append(0.0)  # nothing speaks for its copied values
        yield self._answer(found, is_final=True)

    def training_examples(
        self, question: Extraction, reference: dict[str, str]
    ) -> Iterator[TrainingExample]:
        text = question.text
        if not text.strip():
            return
        if any(wanted.name not in reference for wanted in question.fields):
            raise UntrainableError("a field has no true column")
        if copied := [wanted for wanted in question.fields if not wanted.values]:
            spans = {f: _true_span(f, reference[f.name].strip(), text) for f in copied}
            prompt, labels = self._copying_prompt(text, copied, self._nearest(question, copied))
            lines = (label + (spans[f] or "none") for label, f in zip(labels, copied, strict=True))
            yield TrainingExample(prompt, " " * bool(prompt.prefill) + "".join(lines))
            # The second look must learn both answers: a value is wrong for any other field.
            if filled := next((f for f in copied if spans[f]), None):
                other = next((f for f in copied if spans[f] != spans[filled]), None)
                for wanted in (filled, other) if other else ():
                    looking = self._value_prompt(text, wanted, spans[filled])
                    yield yes_or_no(looking, wanted is filled)
        for wanted in (wanted for wanted in question.fields if wanted.values):
            examples = [(t, given[wanted.name]) for t, given in self._nearest(question, [wanted])]
            yield self._lists.training_example(text, wanted, examples, reference[wanted.name])

    def _answer(
        self, found: _Findings, method: str = "copied", *, is_final: bool = False
    ) -> Answer:
        details = {"method": method, **found.details}
        if self._gives_confidence:
            is_whole = is_final and not found.marks
            details["confidence"] = round(min(found.chances, default=1.0), 4) if is_whole else 0.0
        return Answer(dict(found.values), details, tuple(sorted(found.marks)))

    def _nearest(self, question: Extraction, fields: Sequence[WantedField]) -> Shown:
        """Each with the values that it has labels for, of these fields."""
        if self._examples is None:
            return []
        shown = []
        for example in self._examples.nearest(question.text, plain(question.group)):
            labels = {column_name(name): value.strip() for name, value in example.labels.items()}
            known = {f: labels[key] for f in fields if (key := column_name(f.name)) in labels}
            if values := {f.name: as_written(f, v, example.text) for f, v in known.items()}:
                shown.append((example.text, values))
        return shown

    def _copying_prompt(
        self, text: str, fields: Sequence[WantedField], examples: Shown
    ) -> tuple[Prompt, list[str]]:
        """With what stands before each value in the reply."""
        prompt = self._templates.prompt(
            "catalog/extract", text=text, fields=fields, examples=examples
        )
        labels = [f"\n{wanted.name}: " for wanted in fields]
        # A user's own template may not start the reply with the first field's name.
        labels[0] = "" if prompt.prefill else labels[0].lstrip()
        return prompt, labels

    def _value_prompt(self, text: str, wanted: WantedField, value: str) -> Prompt:
        return self._templates.prompt("catalog/is_value", text=text, field=wanted, value=value)

    def _copy(
        self, text: str, fields: list[WantedField], examples: Shown, model: Model, found: _Findings
    ) -> None:
        prompt, labels = self._copying_prompt(text, fields, examples)
        source = SourceText(text)
        rules = ["values" if wanted.multiple else "value" for wanted in fields]
        reply = " ".join(
            f"{literal(label)} {rule}" for label, rule in zip(labels, rules, strict=True)
        )
        tokens = _TOKENS_A_FIELD * len(fields)
        written = model.generate(prompt, tokens, stop=("\n\n",), grammar=source.grammar(reply))
        lines = _by_field(fields, prompt.prefill, written)
        if len(lines) < len(fields):
            found.marks.update(UNUSABLE)
        for wanted in (wanted for wanted in fields if lines.get(wanted.name, "").strip()):
            spans = source.spans_in(lines[wanted.name], several=wanted.multiple)
            if spans is None:
                found.marks.add(NOT_IN_TEXT)
            elif span := joined(spans):
                found.values[wanted.name], faults = normalised(wanted, span, text)
                found.spans[wanted.name] = span
                if faults:
                    found.marks.update(faults)
                    found.details["left_out"] = found.details.get("left_out", {}) | {
                        wanted.name: span
                    }

    def _look_again(
        self, text: str, fields: list[WantedField], model: Model, found: _Findings
    ) -> None:
        """A model that is asked for a brand tends to find one, so it looks at each value again."""
        given = [wanted for wanted in fields if found.values[wanted.name]]
        prompts = [self._value_prompt(text, f, found.spans[f.name]) for f in given]
        log_odds = yes_log_odds(model, prompts)
        names = [f.name for f, odds in zip(given, log_odds, strict=True) if odds < _DOUBTED_BELOW]
        if names:
            found.details["doubted"] = {name: found.values[name] for name in names}
            found.values |= dict.fromkeys(names)
        found.chances += (1 / (1 + np.exp(-log_odds))).tolist()


def _true_span(wanted: WantedField, label: str, text: str) -> str:
    if not label:
        return ""
    spans = SourceText(text).spans_in(as_written(wanted, label, text), several=wanted.multiple)
    if not spans:
        raise UntrainableError(training_rows.NOT_IN_TEXT)
    return ", ".join(spans)


def _by_field(fields: Sequence[WantedField], prefill: str, written: str) -> dict[str, str]:
    names = {column_name(wanted.name): wanted.name for wanted in fields}

    def split(line: str) -> tuple[str | None, str]:
        """At the last colon that ends a field's name, which may hold one itself."""
        colons = [at for at, sign in enumerate(line[:_LONGEST_LABEL]) if sign in ":："]
        labels = ((column_name(line[:at].strip("-* ")), line[at + 1 :]) for at in reversed(colons))
        return next(((names[key], value) for key, value in labels if key in names), (None, ""))

    # A chat server may write the prefill again, or start after it.
    says_it_again = split(written.lstrip().partition("\n")[0])[0] == fields[0].name
    lines: dict[str, str] = {}
    for name, value in map(split, (written if says_it_again else prefill + written).split("\n")):
        if name:
            lines.setdefault(name, value)
    return lines
