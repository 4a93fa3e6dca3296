"""What happens between updates: scoring, keeping the best adapter, and watching the clock."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from accelerate.utils import gather_object
from transformers import TrainerCallback

from solution.engine.backends.transformers.engine import TransformersEngine
from solution.engine.contract import Deadline, EngineSpec
from solution.files.stored import write_json
from solution.notices import log
from solution.training.lora.job import MANIFEST, Job
from solution.training.scoring import OVERALL, warn_of_falls

_SCORINGS = 4
_UPDATES_TIMED = 3
_MOST_UNSAVED_SECONDS = 300


class TrainingLog:
    """training.json. Every process keeps the same copy, and the first one writes it."""

    def __init__(self, job: Job, arguments: Any) -> None:
        self._path, self.manifest = job.out / MANIFEST, job.manifest()
        self.rank, self.processes = arguments.process_index, arguments.world_size

    def update(self, **entries: Any) -> None:
        self.manifest |= entries
        if self.rank == 0:
            write_json(self._path, self.manifest)


class _EngineInTraining(TransformersEngine):
    """Not a second copy in a process of its own, for which a GPU has no room."""

    def wait_ready(self, timeout: float | None = None) -> bool:
        return True


class ScoringCallback(TrainerCallback):
    def __init__(self, job: Job, model: Any, record: TrainingLog) -> None:
        self._job, self._model, self._record = job, model, record

    def score_untuned(self) -> None:
        if self._job.scored:
            self._score(0)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        step, last = state.global_step, state.max_steps
        interval = self._job.settings.score_steps or math.ceil(last / _SCORINGS)
        if self._job.scored and (step % interval == 0 or step == last):
            self._score(step)

    def finish(self, step: int) -> dict[str, int]:
        if self._job.scored:
            return {"kept update": self._record.manifest["best"]}
        self._save()
        return {"kept update": step}

    def _score(self, step: int) -> None:
        record, scored = self._record, self._job.scored
        assert scored
        with self._engine() as engine:
            own = scored.predict(engine, slice(record.rank, None, record.processes))
        scores, earlier = scored.score(gather_object(own)), record.manifest.get("scores", {})
        name = f"update {step}" if step else "untuned"
        log.info("%s: %s", name, ", ".join(f"{kind} {v:.3f}" for kind, v in scores.items()))
        best = record.manifest.get("best")
        if step:
            warn_of_falls(name, scores, earlier["0"])
            if best is None or scores[OVERALL] >= earlier[str(best)][OVERALL]:
                self._save()
                best = step
        record.update(scores=earlier | {str(step): scores}, best=best)

    def _save(self) -> None:
        if self._record.rank == 0:
            self._model.save_pretrained(self._job.out)

    @contextmanager
    def _engine(self) -> Iterator[_EngineInTraining]:
        model = self._model.eval().get_base_model()
        attention = model.config._attn_implementation
        engine = _EngineInTraining(EngineSpec("transformers", self._job.model), model)
        try:
            yield engine
        finally:
            engine.close()
            model.set_attn_implementation(attention)
            torch.cuda.empty_cache()


class Pacing(TrainerCallback):
    def __init__(self, due: Deadline | None) -> None:
        self._due, self._began = due, 0.0
        self._seconds: list[float] = []
        self._save_by = Deadline.after(_MOST_UNSAVED_SECONDS)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._save_by = Deadline.after(_MOST_UNSAVED_SECONDS)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._began = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._seconds.append(time.monotonic() - self._began)
        if len(self._seconds) == 1 + _UPDATES_TIMED:  # the first warms up
            left = state.max_steps - state.global_step
            seconds = round(left * sum(self._seconds[1:]) / _UPDATES_TIMED)
            log.info("%d more updates will take about %s", left, timedelta(seconds=seconds))
        # All the processes must save and stop at the same update.
        if any(gather_object([self._save_by.passed])):
            control.should_save = True
        if self._due and any(gather_object([self._due.passed])):
            control.should_save = control.should_training_stop = True
