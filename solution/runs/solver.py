"""Questions in, predictions out: always an answer, in time, and marked if it is a fallback."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, Self

from solution.engine.contract import Deadline, EngineTimeoutError, SupervisedEngine
from solution.engine.default_deadline import with_default_deadline
from solution.engine.launch import engine_spec, start_engine
from solution.engine.supervision.failover import FAILOVER
from solution.engine.surrogates import texts_in, without_surrogates
from solution.errors import InputError
from solution.files.text import MAX_SAMPLE_CHARACTERS
from solution.methods.meter import Meter
from solution.methods.model import PARTIAL, Model, StreamCallback
from solution.runs.admission.dispatcher import Dispatcher, SampleJob
from solution.runs.budget import Budget, Effort, Grant
from solution.runs.family import (
    BUDGET,
    FALLBACK,
    FIXED_FALLBACK,
    SANITISED,
    Answer,
    Answerer,
    Family,
    Prediction,
    Question,
    Status,
)
from solution.runs.faults import describe_fault
from solution.runs.storable import storable
from solution.settings import Settings
from solution.templates import Templates

PREPARATION_SECONDS = 300.0


@dataclass(frozen=True)
class _Sample(Generic[Question]):
    number: int
    question: Question
    characters: int
    deadlines: int
    patient: bool
    due: Deadline | None
    on_text: StreamCallback | None
    meter: Meter = field(default_factory=Meter)


class Solver(Generic[Question]):
    def __init__(
        self, answerer: Answerer[Question], engine: SupervisedEngine, settings: Settings
    ) -> None:
        self.answerer, self.engine, self.settings = answerer, engine, settings
        self.budget: Budget | None = None
        self.waited_seconds = 0.0
        self._dispatcher = Dispatcher()

    @classmethod
    def start(
        cls,
        family: Family[Any, Question, Any],
        settings: Settings,
        *,
        failover_after: float | None = None,
    ) -> Self:
        Templates(settings.templates)
        family.check(settings)
        return cls.start_with(
            partial(family.answerer, settings), settings, failover_after=failover_after
        )

    @classmethod
    def start_with(
        cls,
        build: Callable[[], Answerer[Question]],
        settings: Settings,
        *,
        failover_after: float | None = None,
    ) -> Self:
        """Load the model, and meanwhile whatever assists it."""
        engine = start_engine(settings, failover_after=failover_after)
        with ExitStack() as on_failure:
            on_failure.callback(engine.close)
            answerer = build()
            on_failure.callback(answerer.close)
            engine.wait_ready()
            settings = with_default_deadline(settings, engine)
            model = Model(engine, Deadline.after(PREPARATION_SECONDS), settings.seed)
            answerer.prepare(replace(model, part_seconds=settings.deadline))
            on_failure.pop_all()
        return cls(answerer, engine, settings)

    @property
    def backend(self) -> dict[str, str]:
        """The back end that answers, its number format, and under `failover` why vLLM does not."""
        about = self.engine.capabilities.about
        name = "transformers" if FAILOVER in about else engine_spec(self.settings).backend
        return {"name": name, **about}

    def close(self) -> None:
        self.answerer.close()
        self.engine.close()

    def solve_all(
        self, questions: Iterable[tuple[int, Question]], *, patient: bool = True
    ) -> Iterator[Prediction]:
        """Predictions as they finish. If `patient`, a restart is waited out between samples."""
        jobs = (self.job(number, question, patient=patient) for number, question in questions)
        waiting = partial(self._wait_for_engine, patient)
        for _, prediction in self._dispatcher.as_finished(jobs, self.engine.capabilities, waiting):
            yield prediction

    def solve_in_order(
        self, questions: Iterable[Question], *, patient: bool = True
    ) -> list[Prediction]:
        predictions = self.solve_all(enumerate(questions), patient=patient)
        return sorted(predictions, key=lambda prediction: prediction.id)

    def solve_streaming(self, question: Question, on_text: StreamCallback) -> Prediction:
        self.engine.wait_ready()
        return self.job(0, question, patient=True, on_text=on_text).work()

    def job(
        self,
        number: int,
        question: Question,
        *,
        patient: bool,
        due: Deadline | None = None,
        on_text: StreamCallback | None = None,
    ) -> SampleJob[Prediction]:
        """`due` ends the sample's clock sooner, for one that has waited in a queue."""
        characters = sum(map(len, texts_in(question)))
        deadlines = self.answerer.deadlines(question)
        sample = _Sample(number, question, characters, deadlines, patient, due, on_text)
        seconds = self.settings.deadline * deadlines
        return SampleJob(partial(self._solve, sample), characters, seconds, sample.meter, deadlines)

    def unstarted(self, number: int, question: Question) -> Prediction:
        """For a sample whose time ran out in a queue."""
        answer = self._fixed_fallback(question)
        details = {**answer.details, "error": "the deadline passed in the queue", "model_calls": 0}
        return Prediction(number, answer.output, "timeout", 0.0, (FALLBACK, *answer.marks), details)

    def _wait_for_engine(self, patient: bool) -> None:
        if patient:
            started = time.monotonic()
            self.engine.wait_ready(max(0.0, self.budget.spare_seconds) if self.budget else None)
            self.waited_seconds += time.monotonic() - started

    def _solve(self, sample: _Sample[Question]) -> Prediction:
        started = time.monotonic()
        allowed = self.settings.deadline * sample.deadlines
        grant = self.budget.begin() if self.budget else Grant(Effort.FULL)
        is_hurried = grant.effort is not Effort.FULL
        seconds = min(allowed, grant.seconds, sample.due.left if sample.due else allowed)
        due, part = Deadline.after(seconds).with_margin(), self.settings.deadline
        model = Model(
            self.engine, due, self.settings.seed, is_hurried, grant.has_slack, part_seconds=part
        )
        model = replace(model, on_text=sample.on_text or model.on_text, meter=sample.meter)
        answer, fault = self._best_answer(sample.question, sample.characters, model, grant)
        if sample.patient and self.settings.templates and isinstance(fault, InputError):
            raise fault  # the user's own template is broken, and so it would be for every sample
        status: Status = answer.status
        marks = {*model.marks, *answer.marks}
        details = {**answer.details}
        if fault:
            status = "timeout" if isinstance(fault, EngineTimeoutError) else "error"
            details["error"] = describe_fault(fault)
        elif status == "ok" and PARTIAL in marks:
            status = "timeout"
        if fault or grant.effort <= Effort.CHEAP or FIXED_FALLBACK in marks:
            marks.add(FALLBACK)
        if is_hurried or (status == "timeout" and grant.seconds < allowed):
            marks.add(BUDGET)
        details["model_calls"] = model.exchanges.count
        if model.exchanges.count:
            details["exchanges"] = model.exchanges.as_rows()
        if model.meter.prompt_tokens:
            details["tokens"] = model.meter.tokens()
        if sample.deadlines > 1:
            details["deadlines"] = sample.deadlines
        seconds = round(time.monotonic() - started, 4)
        output = storable(answer.output)
        return Prediction(
            sample.number, output, status, seconds, tuple(sorted(marks)), storable(details)
        )

    def _best_answer(
        self, question: Question, characters: int, model: Model, grant: Grant
    ) -> tuple[Answer, Exception | None]:
        """The last answer that the sample reached, and what stopped it short, if anything did."""
        answer = fault = None
        try:
            try:
                answers = self._answers(question, characters, model, grant)
                answer = next(answers, None)
            finally:
                if self.budget:
                    self.budget.has_cheap_answer(grant)
            for better in answers if grant.effort > Effort.CHEAP else ():
                answer = better
        except Exception as error:
            # A fault of our own must not cost an entrant the rest of a run either.
            fault = error
        if self.budget:
            self.budget.finish(grant)
        return answer or self._fixed_fallback(question), fault

    def _answers(
        self, given: Question, characters: int, model: Model, grant: Grant
    ) -> Iterator[Answer]:
        if grant.effort is Effort.FIXED_FALLBACK:
            return iter(())
        if characters > MAX_SAMPLE_CHARACTERS:
            raise ValueError(f"the sample is over {MAX_SAMPLE_CHARACTERS:,} characters; shorten it")
        question = without_surrogates(given)
        if question is not given:
            model.marks.add(SANITISED)
        return self.answerer.answers(question, model)

    def _fixed_fallback(self, question: Question) -> Answer:
        try:
            answer = self.answerer.fallback(question)
        except Exception:
            answer = Answerer.fallback(self.answerer, question)
        return replace(answer, marks=(*answer.marks, FIXED_FALLBACK))
