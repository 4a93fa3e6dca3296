"""ECInstruct's examples, in whichever form their options and output suggest."""

import json
import re
from collections.abc import Iterator
from typing import Any

from solution.files.lists import list_literal
from solution.files.text import with_whole_characters
from solution.methods.sentences import sentences_of
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Kind
from solution.training.convert.rows import GAINS, RANKED, RowWriter
from solution.training.convert.source import PublishedDataset, read_columns

_OPTIONS_FIELD = re.compile(r"option|product.list", re.I)
_NAMES_LETTERS = re.compile(r"\b[A-Z], ?[A-Z]\b|\b(?:letters?|alphabet\w*)\b")
_LETTERED = re.compile(r"([A-Z])[:.] ?(.*)", re.S)


def ecinstruct_rows(writer: RowWriter, source: PublishedDataset) -> Iterator[ShopSample]:
    needed, optional = ["instruction", "input", "output"], ["task", "options", "split", "setting"]
    for record in read_columns(source.path, source.encoding, needed, optional):
        if writer.keeps(record, "setting", source.setting) and writer.keeps(
            record, "split", source.split
        ):
            row = _ecinstruct_row(writer, record.value)
            if row:
                yield row
            else:
                writer.skipped["left out: the output fits no option, or there is only one"] += 1


def _ecinstruct_row(writer: RowWriter, values: dict[str, Any]) -> ShopSample | None:
    task, output = (
        str(values.get("task") or "ecinstruct").lower(),
        str(values["output"] or "").strip(),
    )
    given, options = _decoded(values["input"]), _decoded(values.get("options"))
    fields = dict(given) if isinstance(given, dict) else {"input": given}
    listed = next(
        (
            name
            for name, value in fields.items()
            if _OPTIONS_FIELD.search(name) and isinstance(value, list)
        ),
        None,
    )
    options = fields.pop(listed) if listed else options if isinstance(options, list) else []
    options = options or (["yes", "no"] if output.lower() in ("yes", "no") else [])
    instruction = str(values["instruction"])
    shown = [f"{n.capitalize()}: {value}" for n, value in fields.items() if value not in (None, "")]
    if not options:
        if (found := _attribute_values(output)) is not None:
            return _attribute_row(writer, task, fields, found)
        stem = "\n".join([instruction, *shown])
        return writer.row(task, Kind.GENERATION, stem, [], output) if output else None
    if len(options) < 2:
        return None
    lettered = [_LETTERED.fullmatch(str(option)) for option in options]
    texts = [
        found[2] if found else str(option) for found, option in zip(lettered, options, strict=True)
    ]
    # Our options are numbered, so a sentence about their letters would contradict them.
    kept = [s for s in sentences_of(instruction) if not _NAMES_LETTERS.search(s)]
    stem = "\n".join([" ".join(kept), *shown]).strip()
    names = {
        name.lower(): at
        for at, option in enumerate(options)
        for name in (chr(65 + at), str(option), texts[at])
    }
    if output.lower() in names and len(texts) <= 10:
        return writer.row(task, Kind.CHOICE, stem, texts, names[output.lower()])
    if output.lower() in names:
        return writer.row(task, Kind.RETRIEVAL, stem, texts, [names[output.lower()] + 1])
    order = [names.get(letter.strip().lower()) for letter in output.split(",")]
    if len(order) == len(texts) and set(order) == set(range(len(texts))):
        # Only the order is given, so ESCI's gains are dealt out along it.
        best = sorted(range(len(texts)), key=order.index)[:RANKED]
        gains = dict(sorted(zip(best, [*GAINS.values(), 0.0], strict=False)))
        return writer.row(task, Kind.RANKING, stem, [texts[at] for at in gains], [*gains.values()])
    return None


def _attribute_values(output: str) -> list[dict[str, Any]] | None:
    """An attribute row's output is a JSON list of attributes, each with its value and source."""
    found = _decoded(output)
    is_list = isinstance(found, list) and found and all(isinstance(item, dict) for item in found)
    return found if is_list and all({"attribute", "value"} <= set(item) for item in found) else None


def _attribute_row(
    writer: RowWriter, task: str, fields: dict[str, Any], found: list[dict[str, Any]]
) -> ShopSample:
    """Its instruction asks for JSON, and ShopBench for the values alone."""
    attribute = str(found[0]["attribute"])
    values = [str(item["value"]) for item in found if item["attribute"] == found[0]["attribute"]]
    texts = (str(value) for name, value in fields.items() if value and "attribute" not in name)
    text = " ".join(" ".join(texts).split())
    stem = writer.templates.prompt("shop/converted_attribute", attribute=attribute, text=text)
    given = [value for value in dict.fromkeys(values) if value.lower() not in ("none", "")]
    return writer.row(task, Kind.ENTITIES, stem.as_text(), [], given)


def _decoded(value: Any) -> Any:
    try:
        return with_whole_characters(json.loads(value)) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return list_literal(value)
