"""What the routes share: the loaded model's queue, and the figures for /metrics."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from solution.errors import ShoptalkError
from solution.runs.family import FALLBACK, Prediction
from solution.runs.solver import Solver
from solution.service.admission import Admission, QueueFullError, Ticket

_CLIENT_LEFT = 499
_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 30, 60, 120)


class Desk:
    def __init__(self, model: str, persona: Sequence[str], capacity: int) -> None:
        self.model, self.persona, self._capacity = model, persona, capacity
        self._solver: Solver[Any] | None = None
        self._admission: Admission | None = None
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "shoptalk_requests", "Requests.", ["route", "code"], registry=registry
        )
        self.seconds = Histogram(
            "shoptalk_request_seconds",
            "Time to a reply's end.",
            ["route"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._results = Counter(
            "shoptalk_results", "Results.", ["status", "fallback"], registry=registry
        )
        waiting = Gauge("shoptalk_queue", "Items waiting for the model.", registry=registry)
        waiting.set_function(lambda: len(self._admission or ()))

    def open(self, solver: Solver[Any]) -> None:
        self._solver, self._admission = solver, Admission(solver, self._capacity)

    def admission(self) -> Admission:
        if self._solver is None or self._admission is None:
            raise HTTPException(503, "the model is still loading", {"Retry-After": "5"})
        try:
            self._solver.engine.wait_ready(0)
        except ShoptalkError as error:
            raise HTTPException(503, f"the model cannot be loaded again: {error}") from None
        return self._admission

    def admit(self, questions: Sequence[Any], hear: Callable[[str], object] = str) -> "Visit":
        visit = Visit(self.admission(), self._count, hear)
        try:
            visit.tickets = self.admission().admit(questions, visit.hear)
        except QueueFullError as error:
            headers = {"Retry-After": str(error.retry_after)}
            raise HTTPException(429, "the queue is full; try again later", headers) from None
        return visit

    async def answer(self, questions: Sequence[Any], request: Request) -> list[Prediction]:
        work = asyncio.ensure_future(self.admit(questions).predictions())
        leaving = asyncio.ensure_future(request.receive())  # the body is read, so only that is left
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise HTTPException(_CLIENT_LEFT, "the client left")
            return work.result()
        finally:
            work.cancel()
            leaving.cancel()

    def _count(self, prediction: Prediction) -> None:
        self._results.labels(prediction.status, str(FALLBACK in prediction.marks).lower()).inc()


class Visit:
    """One request's place in the queue. However it ends, its work is dropped."""

    def __init__(
        self,
        admission: Admission,
        count: Callable[[Prediction], None],
        hear: Callable[[str], object],
    ) -> None:
        self._admission, self._count, self._hear = admission, count, hear
        self._has_left = False
        self.tickets: list[Ticket] = []

    def hear(self, piece: str) -> bool:
        if piece and not self._has_left:
            self._hear(piece)
        return not self._has_left

    async def predictions(self) -> list[Prediction]:
        try:
            predictions = [await self._admission.prediction(ticket) for ticket in self.tickets]
        finally:
            self._has_left = True
            for ticket in self.tickets:
                self._admission.withdraw(ticket)
        for prediction in predictions:
            self._count(prediction)
        return predictions


async def _desk_of(request: Request) -> Any:
    return request.app.state.desk


AtDesk = Annotated[Desk, Depends(_desk_of)]
