"""Scoring anyone's answers into a run folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt, TypeAdapter, ValidationError

from solution.errors import InputError
from solution.files.records import Record, read_records
from solution.files.stored import sha256_of
from solution.notices import listening
from solution.runs.earlier_run import folder_of
from solution.runs.family import AnyFamily, Prediction, Status
from solution.runs.loop import Run
from solution.runs.manifest import describe_run
from solution.runs.overwrite_check import refuse_overwriting
from solution.runs.results import RunResult
from solution.settings import Settings


class _Line(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: NonNegativeInt
    output: Any
    status: Status = "ok"
    seconds: float = 0.0
    marks: tuple[str, ...] = ()


class _PaperLine(BaseModel):
    """As Shopping MMLU's scripts write an answer, in the order of the questions."""

    model_config = ConfigDict(protected_namespaces=())

    model_output: Any


def score_predictions(
    family: AnyFamily, source: Path, answers: Path, settings: Settings
) -> RunResult:
    with listening() as heard:
        samples = family.read(source, settings)
    wanted = family.wanted_ids(samples, settings)
    records = list(read_records(answers))
    fields = records[0].value if isinstance(records[0].value, dict) else {}
    if "model_output" in fields and "output" not in fields:
        unlimited = family.wanted_ids(samples, settings.model_copy(update={"limit": None}))
        records = list(_numbered(records, [range(len(samples)), unlimited, wanted]))
        if getattr(settings, "scoring", "") is None:
            settings = settings.model_copy(update={"scoring": "paper"})
    given = _read_predictions(records, family, len(samples))
    if missing := [number for number in wanted if number not in given]:
        raise InputError(
            f"{answers}: no line for {len(missing)} of {len(wanted)} samples, the first being id "
            f"{missing[0]}; add them, or score only the first N samples with --limit N"
        )
    manifest = describe_run(family.name, source, settings, None)
    manifest["settings"]["model"] = f"answers with SHA-256 {sha256_of(answers)}"
    folder = folder_of(manifest, settings)
    refuse_overwriting(folder, settings, source, answers)
    with folder.writing():
        run = (family.run_type or Run)(family, samples, settings, folder, manifest)
        run.adopt(given)
        return run.finish(heard)


def _numbered(records: list[Record], selections: list[Sequence[int]]) -> Iterator[Record]:
    """With no ids, only their number shows which of the `selections` of samples they answer."""
    ids = next((ids for ids in selections if len(ids) == len(records)), None)
    if ids is None:
        raise InputError(
            f"{records[0].path}: has {len(records)} lines of model_output for {len(selections[-1])} "
            "samples; give the file that they answer, or choose its samples with --track or --limit"
        )
    for number, record in zip(ids, records, strict=True):
        yield replace(record, value={"id": number, "output": record.parse(_PaperLine).model_output})


def _read_predictions(
    records: Iterable[Record], family: AnyFamily, samples: int
) -> dict[int, Prediction]:
    outputs = TypeAdapter(family.output_type, config=ConfigDict(coerce_numbers_to_str=True))
    predictions: dict[int, Prediction] = {}
    for record in records:
        line = record.parse(_Line)
        if line.id >= samples:
            raise record.error(f"id {line.id} is past the input's last sample; ids count from 0")
        if line.id in predictions:
            raise record.error(f"id {line.id} appears twice; keep one")
        try:
            output = outputs.dump_python(outputs.validate_python(line.output), mode="json")
        except ValidationError as error:
            raise record.error(f"field 'output': {error.errors()[0]['msg']}") from None
        details = line.model_extra or {}
        predictions[line.id] = Prediction(
            line.id, output, line.status, line.seconds, line.marks, details
        )
    return predictions
