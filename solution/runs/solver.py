"""Questions in, predictions out: always an answer, in time, and marked if it is a fallback."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Generic, Self

from solution.engine.contract import Deadline, EngineError, EngineTimeoutError, SupervisedEngine
from solution.engine.launch import start_engine
from solution.errors import ShoptalkError, first_line
from solution.methods.model import PARTIAL, Model
from solution.runs.family import BUDGET, FALLBACK, Answerer, Family, Prediction, Question, Status
from solution.runs.pacing import Budget, Effort, TokenWindow
from solution.settings import Settings
from solution.templates import Templates

_PREPARATION_SECONDS = 300.0


class Solver(Generic[Question]):
    def __init__(
        self, answerer: Answerer[Question], engine: SupervisedEngine, settings: Settings
    ) -> None:
        self.answerer, self.engine, self._settings = answerer, engine, settings
        self.budget: Budget | None = None
        self.waited_seconds = 0.0
        self._window = TokenWindow()

    @classmethod
    def start(cls, family: Family[Any, Question, Any], settings: Settings) -> Self:
        """Load the model, and meanwhile whatever assists it."""
        Templates(settings.templates)
        family.check(settings)
        engine = start_engine(settings)
        try:
            answerer = family.answerer(settings)
            engine.wait_ready()
            answerer.prepare(Model(engine, Deadline.after(_PREPARATION_SECONDS), settings.seed))
        except BaseException:
            engine.close()
            raise
        return cls(answerer, engine, settings)

    def close(self) -> None:
        self.engine.close()

    def solve_all(
        self, questions: Iterable[tuple[int, Question]], *, patient: bool = True
    ) -> Iterator[Prediction]:
        """Predictions as they finish. If `patient`, a restart is waited out between samples."""
        capabilities = self.engine.capabilities
        concurrency, replicas = capabilities.concurrency, capabilities.replicas
        if concurrency == 1:
            for number, question in questions:
                self._wait_for_engine(patient)
                yield self._solve(number, question, sharing=1)
            return
        running: dict[Future[Prediction], tuple[int, float]] = {}
        pool = ThreadPoolExecutor(concurrency)
        try:
            for number, question in questions:
                tokens = len(str(question)) // (3 * replicas)
                while len(running) >= concurrency or (
                    len(running) >= replicas and not self._window.has_room(tokens)
                ):
                    yield from self._collect(running)
                self._wait_for_engine(patient)
                self._window.enter(tokens)
                future = pool.submit(self._solve, number, question, len(running) + 1)
                running[future] = tokens, self._allowed_seconds(question)
            while running:
                yield from self._collect(running)
        finally:
            for tokens, _ in running.values():
                self._window.leave(tokens, 0.5)
            pool.shutdown(wait=False, cancel_futures=True)

    def solve_in_order(
        self, questions: Iterable[Question], *, patient: bool = True
    ) -> list[Prediction]:
        predictions = self.solve_all(enumerate(questions), patient=patient)
        return sorted(predictions, key=lambda prediction: prediction.id)

    def _collect(
        self, running: dict[Future[Prediction], tuple[int, float]]
    ) -> Iterator[Prediction]:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            prediction = future.result()
            tokens, allowed = running.pop(future)
            self._window.leave(tokens, prediction.seconds / allowed)
            yield prediction

    def _wait_for_engine(self, patient: bool) -> None:
        if patient:
            started = time.monotonic()
            self.engine.wait_ready(max(0.0, self.budget.spare_seconds) if self.budget else None)
            self.waited_seconds += time.monotonic() - started

    def _allowed_seconds(self, question: Question) -> float:
        return self._settings.deadline * self.answerer.deadlines(question)

    def _solve(self, number: int, question: Question, sharing: int) -> Prediction:
        started = time.monotonic()
        allowed = self._allowed_seconds(question)
        effort = self.budget.next_effort() if self.budget else Effort.FULL
        seconds = min(allowed, max(0.0, self.budget.spare_seconds)) if self.budget else allowed
        deadline = Deadline.after(seconds).with_margin()
        model = Model(self.engine, deadline, self._settings.seed, hurried=effort is not Effort.FULL)
        answers = self.answerer.answers(question, model)
        answer = next(answers)
        cheap_seconds = time.monotonic() - started
        status: Status = "ok"
        failure = {}
        try:
            if effort is not Effort.CHEAP:
                for answer in answers:
                    status = answer.status
        except ShoptalkError:
            raise
        except Exception as error:
            # A fault of our own must not cost an entrant the rest of a run either.
            status = "timeout" if isinstance(error, EngineTimeoutError) else "error"
            known = isinstance(error, EngineError)
            failure = {"error": first_line(error) if known else repr(error)[:300]}
        marks = {*model.marks, *answer.marks}
        if failure or effort is Effort.CHEAP:
            marks.add(FALLBACK)
        if status == "ok" and PARTIAL in marks:
            status = "timeout"
        if effort is not Effort.FULL or (status == "timeout" and seconds < allowed):
            marks.add(BUDGET)
        elapsed = time.monotonic() - started
        if self.budget:
            self.budget.record(Effort.CHEAP, cheap_seconds / sharing)
            if effort is not Effort.CHEAP:
                self.budget.record(effort, elapsed / sharing)
        details = {**answer.details, **failure, "model_calls": len(model.answered_calls)}
        if allowed > self._settings.deadline:
            details["deadlines"] = self.answerer.deadlines(question)
        return Prediction(
            number, answer.output, status, round(elapsed, 4), tuple(sorted(marks)), details
        )
