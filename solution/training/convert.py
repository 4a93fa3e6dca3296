"""`convert`: a user's copy of Amazon ESCI or ECInstruct, as ShopBench rows."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import orjson

from solution.errors import InputError, first_line, import_extra
from solution.files.lists import list_literal
from solution.files.records import Record, read_records
from solution.files.stored import write_atomically
from solution.files.tables import read_table
from solution.files.text import looks_like_json, with_whole_characters
from solution.runs.scorecard import Table
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Kind
from solution.templates import Templates

DataSet = Literal["esci", "ecinstruct"]
ECINSTRUCT_SETTING = "IND_Diverse_Instruction"  # the one that its authors train on
_GAINS = {"E": 1.0, "S": 0.1, "C": 0.01, "I": 0.0}
_RANKED = 5
_OPTIONS_FIELD = re.compile(r"option|product.list", re.I)
_LETTERED = re.compile(r"([A-Z])[:.] ?(.*)", re.S)


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    products: Path | None = None
    split: str = "train"
    setting: str = ECINSTRUCT_SETTING
    encoding: str | None = None


def convert(data_set: DataSet, source: Source, out: Path, limit: int | None = None) -> Table:
    if out.exists():
        raise InputError(f"{out}: exists already; give --out a new name")
    writer = _Writer()
    rows = _esci(writer, source) if data_set == "esci" else _ecinstruct(writer, source)
    samples = list(islice(rows, limit))
    if not samples:
        causes = "".join(f" ({count} {cause})" for cause, count in writer.skipped.items())
        raise InputError(f"{source.path}: gave no rows{causes}; try --split all or --setting all")
    lines = (orjson.dumps(sample.model_dump(exclude_none=True)) + b"\n" for sample in samples)
    write_atomically(out, b"".join(lines))
    counts = [*Counter(sample.task for sample in samples).items(), *writer.skipped.items()]
    return Table(f"Rows in {out}", ("task", "rows"), counts)


class _Writer:
    def __init__(self) -> None:
        self.templates = Templates()
        self.skipped: Counter[str] = Counter()

    def keeps(self, record: Record, column: str, wanted: str) -> bool:
        found = str(record.value.get(column, wanted)).strip()
        is_kept = wanted.lower() in ("all", found.lower())
        if not is_kept:
            self.skipped[f"left out: {column} is not {wanted}"] += 1
        return is_kept

    def row(
        self, task: str, kind: Kind, stem: str, options: Sequence[str], reference: Any
    ) -> ShopSample:
        options = [" ".join(option.split()) for option in options]
        text = self.templates.prompt(
            "shop/converted", kind=kind, stem=stem, options=options
        ).as_text()
        return ShopSample(
            input_field=f"{text} ", output_field=reference, task_name=task, task_type=kind
        )


def _esci(writer: _Writer, source: Source) -> Iterator[ShopSample]:
    products, encoding = source.products, source.encoding
    needed = ["query", "esci_label", "product_id" if products else "product_title"]
    judged = [
        record
        for record in _table(source.path, encoding, needed, ["split", "product_locale"])
        if writer.keeps(record, "split", source.split)
    ]
    wanted = {_product_key(record) for record in judged}
    catalogue = (
        _table(products, encoding, ["product_id", "product_title"], ["product_locale"])
        if products
        else []
    )
    titles = {
        key: record.value["product_title"]
        for record in catalogue
        if (key := _product_key(record)) in wanted
    }
    by_query: dict[str, dict[str, str]] = defaultdict(dict)
    for record in judged:
        label = str(record.value["esci_label"]).strip()[:1].upper()
        if label not in _GAINS:
            raise record.error(
                f"column 'esci_label' should be E, S, C or I, but is {record.value['esci_label']!r}"
            )
        if title := titles.get(_product_key(record)) or record.value.get("product_title"):
            by_query[str(record.value["query"]).strip()][" ".join(str(title).split())] = label
        else:
            writer.skipped["left out: no product title"] += 1
    chance = random.Random(0)
    meanings = dict(zip(_GAINS, writer.templates.lines("shop/converted_relations"), strict=True))
    for query, labels in by_query.items():
        shuffled = chance.sample(list(labels), len(labels))
        order = chance.sample(list(meanings), len(meanings))
        stem = writer.templates.prompt(
            "shop/converted_esci", query=query, title=shuffled[0]
        ).as_text()
        options = [meanings[label] for label in order]
        yield writer.row(
            "esci_relevance", Kind.CHOICE, stem, options, order.index(labels[shuffled[0]])
        )
        # One product of each grade first, or most rankings would be five exact matches.
        graded = list({labels[title]: title for title in shuffled}.values())
        if len(labels) >= _RANKED and len(graded) > 1:
            ranked = chance.sample(list(dict.fromkeys(graded + shuffled))[:_RANKED], _RANKED)
            stem = writer.templates.prompt("shop/converted_esci", query=query, title=None).as_text()
            yield writer.row(
                "esci_ranking",
                Kind.RANKING,
                stem,
                ranked,
                [_GAINS[labels[title]] for title in ranked],
            )


def _ecinstruct(writer: _Writer, source: Source) -> Iterator[ShopSample]:
    needed, optional = ["instruction", "input", "output"], ["task", "options", "split", "setting"]
    for record in _table(source.path, source.encoding, needed, optional):
        if writer.keeps(record, "setting", source.setting) and writer.keeps(
            record, "split", source.split
        ):
            row = _ecinstruct_row(writer, record.value)
            if row:
                yield row
            else:
                writer.skipped["left out: the output fits no option, or there is only one"] += 1


def _ecinstruct_row(writer: _Writer, values: dict[str, Any]) -> ShopSample | None:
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
    stem = "\n".join(
        [
            str(values["instruction"]),
            *(
                f"{name.capitalize()}: {value}"
                for name, value in fields.items()
                if value not in (None, "")
            ),
        ]
    )
    if not options:
        return writer.row(task, Kind.GENERATION, stem, [], output) if output else None
    if len(options) < 2:
        return None
    lettered = [_LETTERED.fullmatch(str(option)) for option in options]
    texts = [
        found[2] if found else str(option) for found, option in zip(lettered, options, strict=True)
    ]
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
        kept = sorted(range(len(texts)), key=order.index)[:_RANKED]
        gains = dict(zip(kept, [*_GAINS.values(), 0.0], strict=False))
        return writer.row(
            task,
            Kind.RANKING,
            stem,
            [texts[at] for at in sorted(kept)],
            [gains[at] for at in sorted(kept)],
        )
    return None


def _decoded(value: Any) -> Any:
    try:
        return with_whole_characters(json.loads(value)) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return list_literal(value)


def _product_key(record: Record) -> tuple[str, str]:
    return str(record.value.get("product_id")), str(record.value.get("product_locale"))


def _table(
    path: Path, encoding: str | None, needed: list[str], optional: list[str]
) -> Iterator[Record]:
    if path.suffix.lower() == ".parquet":
        records = _parquet(path, needed + optional)
    elif looks_like_json(path, encoding):
        records = read_records(path, encoding)
    else:
        records = read_table(path, needed, encoding)
    for record in records:
        if missing := [
            name
            for name in needed
            if not isinstance(record.value, dict) or name not in record.value
        ]:
            mend = (
                "give ESCI's products file with --products"
                if "product_title" in missing
                else "check the data set's name"
            )
            raise record.error(f"column '{missing[0]}' is missing; {mend}")
        yield record


def _parquet(path: Path, columns: list[str]) -> Iterator[Record]:
    try:
        table = import_extra("pyarrow.parquet", "train").ParquetFile(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path}: cannot be read as Parquet ({first_line(error)}); check the file"
        ) from None
    batches = table.iter_batches(
        columns=[name for name in columns if name in table.schema_arrow.names]
    )
    rows = (row for batch in batches for row in batch.to_pylist())
    return (Record(row, path, number) for number, row in enumerate(rows, 1))
