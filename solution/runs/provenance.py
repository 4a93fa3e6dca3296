"""What made a run's answers: the weights, the number format, the hardware, the day and the version."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from solution import __version__
from solution.engine.contract import Capabilities, EngineSpec
from solution.engine.hardware.cpu import cpu_name
from solution.engine.hardware.gpus import find_gpus
from solution.engine.hub import cached_revision
from solution.errors import InputError

Sitting = dict[str, str]  # one start of a run; a run that was resumed has several


def describe_cpu_sitting() -> Sitting:
    """Of work that needs no engine."""
    date = datetime.now(UTC).isoformat(timespec="seconds")
    return {"date": date, "shoptalk": __version__, "hardware": cpu_name()}


def describe_sitting(spec: EngineSpec, capabilities: Capabilities) -> Sitting:
    is_local = spec.backend in ("transformers", "vllm")
    gpus = Counter(gpu.name for gpu in (find_gpus() if is_local else ()))
    hardware = [f"{count} x {name}" for name, count in gpus.items()] + [cpu_name()]
    revision = cached_revision(spec.model, spec.revision) if is_local else None
    return describe_cpu_sitting() | {
        "hardware": ", ".join(hardware),
        **({"revision": revision} if revision else {}),
        **capabilities.about,
    }


def refuse_other_weights(folder: Path, earlier: Sequence[Sitting], now: Sitting) -> None:
    """The same name may stand for other weights than when the run began."""
    for fact in ("revision", "served_as"):
        before = next((sitting[fact] for sitting in earlier if fact in sitting), None)
        if before and now.get(fact, before) != before:
            raise InputError(
                f"{folder} was answered by {before}, and the model is now {now[fact]}; "
                "give another --out"
            )
