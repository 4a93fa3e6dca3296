"""What the routes share: the loaded model's queue, and the requests that are in it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any, cast

from fastapi import Depends, HTTPException, Request

from solution.client.skills import Skills
from solution.errors import InputError, ShoptalkError
from solution.runs.admission.queue import Admission, QueueFullError
from solution.runs.family import Prediction
from solution.runs.solver import Solver
from solution.service.metrics import Metrics

_CLIENT_LEFT = 499

Work = asyncio.Task[list[Prediction]]


class AppState:
    def __init__(self, model: str, persona: Sequence[str], capacity: int) -> None:
        self.model, self.persona, self._capacity = model, persona, capacity
        self._solver: Solver[Any] | None = None
        self._admission: Admission | None = None
        self.in_progress: set[Work] = set()
        self.metrics = Metrics(queue_length=lambda: len(self._admission or ()))

    def open(self, solver: Solver[Any]) -> None:
        self._solver, self._admission = solver, Admission(solver, self._capacity)

    def require_ready(self) -> tuple[Skills, Admission]:
        """Refuses with 503, which has Retry-After only if waiting will help."""
        if self._solver is None or self._admission is None:
            raise HTTPException(503, "the model is still loading", {"Retry-After": "5"})
        try:
            self._solver.engine.wait_ready(0)
        except ShoptalkError as error:
            raise HTTPException(503, f"the model cannot be loaded again: {error}") from None
        return cast(Skills, self._solver.answerer), self._admission

    def submit(self, questions: Sequence[Any], on_text: Callable[[str], object] = str) -> Work:
        """Queue a request's items. Cancelling the task frees their places and stops generation."""
        skills, admission = self.require_ready()
        is_wanted = True

        def stream_callback(piece: str) -> bool:
            if piece and is_wanted:
                on_text(piece)
            return is_wanted

        try:
            skills.check(questions[0])
            tickets = admission.admit(questions, stream_callback)
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        except QueueFullError as error:
            headers = {"Retry-After": str(error.retry_after)}
            raise HTTPException(429, "the queue is full; try again later", headers) from None

        async def collect() -> list[Prediction]:
            predictions = [await admission.prediction(ticket) for ticket in tickets]
            self.metrics.count_results(predictions)
            return predictions

        def release(work: Work) -> None:
            nonlocal is_wanted
            is_wanted = False
            self.in_progress.discard(work)
            for ticket in tickets:
                admission.withdraw(ticket)

        work = asyncio.create_task(collect())
        self.in_progress.add(work)
        work.add_done_callback(release)
        return work

    async def answer(self, questions: Sequence[Any], request: Request) -> list[Prediction]:
        work = self.submit(questions)
        leaving = asyncio.ensure_future(request.receive())  # the body is read, so only that is left
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise HTTPException(_CLIENT_LEFT, "the client left")
            return work.result()
        finally:
            work.cancel()
            leaving.cancel()


async def _state_of(request: Request) -> Any:
    return request.app.state.shared


State = Annotated[AppState, Depends(_state_of)]
