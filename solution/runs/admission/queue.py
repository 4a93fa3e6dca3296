"""The service's one bounded queue before the engine, so that all requests share its batches."""

import asyncio
import math
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from solution.engine.contract import Deadline
from solution.methods.model import StreamCallback
from solution.runs.admission.dispatcher import Dispatcher, SampleJob
from solution.runs.family import Prediction
from solution.runs.solver import Solver

_SMOOTHING = 0.1


class QueueFullError(Exception):
    def __init__(self, retry_after: int) -> None:
        self.retry_after = retry_after


@dataclass(eq=False)
class Ticket:
    number: int
    question: Any
    due: Deadline
    on_text: StreamCallback
    result: Future[Prediction] = field(default_factory=Future)


class Admission:
    """A request of n items has n deadlines from its arrival. The item that is due first goes first."""

    def __init__(self, solver: Solver[Any], capacity: int) -> None:
        self._solver, self._capacity = solver, capacity
        self._waiting: set[Ticket] = set()
        self._changed = threading.Condition()
        self._seconds_an_item = 1.0
        threading.Thread(target=self._feed_the_engine, daemon=True).start()

    def __len__(self) -> int:
        return len(self._waiting)

    def admit(self, questions: Sequence[Any], on_text: StreamCallback) -> list[Ticket]:
        seconds = self._solver.settings.deadline
        tickets = [
            Ticket(number, question, Deadline.after(seconds * (number + 1)), on_text)
            for number, question in enumerate(questions)
        ]
        with self._changed:
            # Only the items that would go before its last count, so a large request shuts out no
            # small one. With none ahead any request is taken, or a large one could never get in.
            last = max((ticket.due.at for ticket in tickets), default=0.0)
            ahead = sum(ticket.due.at <= last for ticket in self._waiting)
            if ahead and (excess := ahead + len(tickets) - self._capacity) > 0:
                wait = min(excess, ahead) * self._seconds_an_item
                raise QueueFullError(max(1, math.ceil(wait)))
            self._waiting.update(tickets)
            self._changed.notify()
        return tickets

    async def prediction(self, ticket: Ticket) -> Prediction:
        result = asyncio.wrap_future(ticket.result)
        await asyncio.wait([result], timeout=ticket.due.with_margin().left)
        if self.withdraw(ticket):
            return self._solver.unstarted(ticket.number, ticket.question)
        return await result

    def withdraw(self, ticket: Ticket) -> bool:
        """False if work on it has started."""
        with self._changed:
            self._waiting.discard(ticket)
        return ticket.result.cancel()

    def _feed_the_engine(self) -> None:
        for _ in Dispatcher().as_finished(self._jobs(), self._solver.engine.capabilities):
            pass

    def _jobs(self) -> Iterator[SampleJob[Any]]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                ticket = min(self._waiting, key=lambda ticket: ticket.due.at)
                self._waiting.remove(ticket)
            job: SampleJob[Any] = self._solver.job(
                ticket.number,
                ticket.question,
                patient=False,
                due=ticket.due,
                on_text=ticket.on_text,
            )
            yield replace(job, work=partial(self._work, ticket, job))

    def _work(self, ticket: Ticket, job: SampleJob[Prediction]) -> None:
        if not ticket.result.set_running_or_notify_cancel():
            return
        started = time.monotonic()
        try:
            ticket.result.set_result(job.work())
        except Exception as error:
            ticket.result.set_exception(error)
        seconds = (time.monotonic() - started) / self._solver.engine.capabilities.concurrency
        self._seconds_an_item += _SMOOTHING * (seconds - self._seconds_an_item)
