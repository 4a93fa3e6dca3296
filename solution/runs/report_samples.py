"""The samples in a report: as many as fit, those that need attention first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from solution.runs.family import FALLBACK, FIXED_FALLBACK, AnyFamily, Prediction
from solution.runs.scorecard import SampleScore, SampleView, Scorecard
from solution.runs.storable import json_line

MOST_BYTES = 12_000_000
_PREVIEW_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class ListedSamples:
    json: bytes
    count: int
    needing_attention: int  # of all the samples, listed or not


def listed_samples(
    answered: Sequence[tuple[Any, Prediction]],
    scorecard: Scorecard,
    family: AnyFamily,
    deadline: float,
) -> ListedSamples:
    samples = [
        (prediction, scored, family.view(sample, scored, scorecard))
        for (sample, prediction), scored in zip(answered, scorecard.samples, strict=True)
    ]
    urgency = {sample[0].id: _urgency(*sample, deadline) for sample in samples}
    samples.sort(key=lambda sample: urgency[sample[0].id])
    texts: dict[str, int] = {}  # each once, since samples share instructions and examples
    rows: dict[int, bytes] = {}
    size = 0
    for prediction, scored, view in samples:
        row = _row(prediction, scored, view, deadline)
        row["output"] = scorecard.in_words.get(prediction.id, prediction.output)
        shared = [decider(prediction, family.methods)]
        shared += [text for exchange in row["exchanges"] for _, text in exchange["sent"]]
        size += sum(len(json_line(text)) for text in set(shared) if text not in texts)
        row["decider"], *_ = [texts.setdefault(text, len(texts)) for text in shared]
        row["exchanges"] = [
            exchange | {"sent": [[role, texts[text]] for role, text in exchange["sent"]]}
            for exchange in row["exchanges"]
        ]
        rows[prediction.id] = json_line(row)[:-1]
        size += len(rows[prediction.id])
        if size > MOST_BYTES:
            break
    listed = b",".join(rows[number] for number in sorted(rows))
    both = b'{"samples":[' + listed + b'],"texts":' + json_line(list(texts)) + b"}"
    needy = sum(not (has_worked and is_right) for has_worked, is_right, *_ in urgency.values())
    # With no "<" in it, no text of a user's can end the script element.
    return ListedSamples(both.replace(b"<", b"\\u003c"), len(rows), needy)


def decider(prediction: Prediction, methods: Mapping[str, str]) -> str:
    """In plain words, what gave the answer."""
    if FIXED_FALLBACK in prediction.marks:
        return "A fixed fallback, made without reading the sample"
    name = str(prediction.details.get("method") or prediction.details.get("source") or "")
    words = methods.get(name) or name or "Not recorded"
    return f"{words} (a fallback)" if FALLBACK in prediction.marks else words


def _urgency(
    prediction: Prediction, scored: SampleScore, view: SampleView, deadline: float
) -> tuple[bool, bool, float, float]:
    """Lowest for failures, then wrong answers, then low scores, then doubtful answers."""
    has_failed = FALLBACK in prediction.marks or prediction.status != "ok"
    confidence = prediction.details.get("confidence")
    return (
        not (has_failed or _is_late(prediction, deadline)),
        not view.is_wrong,
        float("inf") if scored.score is None else scored.score,
        confidence if isinstance(confidence, int | float) else 1.0,
    )


def _is_late(prediction: Prediction, deadline: float) -> bool:
    allowed = deadline * prediction.details.get("deadlines", 1)
    return prediction.status == "timeout" or prediction.seconds > allowed


def _row(
    prediction: Prediction, scored: SampleScore, view: SampleView, deadline: float
) -> dict[str, Any]:
    return {
        "id": prediction.id,
        "task": scored.task,
        "prompt": scored.prompt,
        "preview": view.preview[:_PREVIEW_CHARACTERS] if view.preview != scored.prompt else None,
        "columns": [cell for cell in view.columns if cell[1] not in ("", None)],
        "reference": scored.reference,
        "score": scored.score,
        "metric": view.metric,
        "wrong": view.is_wrong,
        "status": prediction.status,
        "seconds": prediction.seconds,
        "late": _is_late(prediction, deadline),
        "marks": prediction.marks,
        "exchanges": prediction.details.get("exchanges", ()),
        "details": {k: v for k, v in prediction.details.items() if k != "exchanges"},
    }
