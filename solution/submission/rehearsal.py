"""Running a bundle as the evaluator will: a new process, offline, with empty caches."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solution.errors import ShoptalkError
from solution.notices import log
from solution.runs.family import AnyFamily, Prediction
from solution.runs.folder import RunFolder
from solution.runs.loop import run_task
from solution.settings import Settings
from solution.shop.question import Kind
from solution.shop.routing.router import route

_CACHES = (
    "HF_HOME",
    "HF_HUB_CACHE",
    "SENTENCE_TRANSFORMERS_HOME",
    "XDG_CACHE_HOME",
    "SHOPTALK_CACHE",
    # The evaluator's machine has compiled no kernel yet, and that time counts as loading.
    "TRITON_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "VLLM_CACHE_ROOT",
    "CUDA_CACHE_PATH",
)
_SHOWN_LINES = 40
_OFFLINE = {"HF_HUB_OFFLINE": "1", "TRANSFORMERS_OFFLINE": "1", "PYTHONDONTWRITEBYTECODE": "1"}


@dataclass(frozen=True, slots=True)
class Rehearsal:
    local: list[Prediction]
    outputs: list[str]
    load_seconds: float
    seconds_a_question: float
    log: str

    @property
    def differing(self) -> list[int]:
        return [
            p.id for p, output in zip(self.local, self.outputs, strict=True) if p.output != output
        ]


def rehearse(bundle: Path, family: AnyFamily, questions: Path, settings: Settings) -> Rehearsal:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        result = run_task(
            family, questions, settings.model_copy(update={"out": scratch / "run", "budget": None})
        )
        if result.engine_failure:
            raise ShoptalkError(f"the local run failed: {result.engine_failure}")
        late = [p for p in result.predictions if p.status == "timeout"]
        if late and not any(p.details.get("model_calls") for p in result.predictions):
            raise ShoptalkError(
                "the model answered nothing in time, so the rehearsal would prove nothing; "
                "rehearse on a faster machine, or choose a smaller model"
            )
        samples = RunFolder(result.folder).samples()
        rows = [
            _evaluator_row(samples[prediction.id], prediction) for prediction in result.predictions
        ]
        (scratch / "questions.json").write_text(json.dumps(rows))
        environment = {key: value for key, value in os.environ.items() if key != "SHOPTALK_CONFIG"}
        environment |= _OFFLINE | {key: str(scratch / "cache") for key in _CACHES}
        arguments = [family.name, str(scratch / "questions.json"), str(scratch / "results.json")]
        command = [sys.executable, "-m", "solution.submission.evaluator", *arguments]
        played = subprocess.run(
            command, cwd=bundle, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        said = played.stdout.decode(errors="replace")
        if played.returncode:
            last_words = said.strip().splitlines()[-1:] if played.returncode > 0 else []
            raise failed_rehearsal(
                bundle, said, "".join(last_words) or f"exit code {played.returncode}"
            )
        found = json.loads((scratch / "results.json").read_bytes())
    return Rehearsal(
        list(result.predictions), found["outputs"], found["load"], found["answer"] / len(rows), said
    )


def failed_rehearsal(bundle: Path, said: str, cause: str) -> ShoptalkError:
    """Shows the end of the log, since vLLM's last line says only "see root cause above"."""
    message = f"{bundle} failed its rehearsal, so do not submit it: {cause}"
    if not said.strip():
        return ShoptalkError(message)
    for line in said.strip().splitlines()[-_SHOWN_LINES:]:
        log.warning("rehearsal: %s", line)
    # Beside the bundle, so that it is not pushed with it.
    kept = Path(f"{bundle.resolve()}-rehearsal.log")
    kept.write_text(said, encoding="utf-8")
    return ShoptalkError(f"{message} (its whole log is in {kept})")


def _evaluator_row(sample: dict[str, Any], prediction: Prediction) -> dict[str, Any]:
    if "input_field" not in sample:
        return {**sample, "api_response": prediction.details.get("api_response", "")}
    is_choice = route(sample["input_field"], sample.get("is_multiple_choice")).kind is Kind.CHOICE
    return {"input_field": sample["input_field"], "is_multiple_choice": is_choice}
