"""Keeping an engine busy: as many jobs in flight as it can finish within their deadlines."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from solution.engine.contract import Capabilities
from solution.methods.meter import Meter
from solution.runs.admission.forecast import CHARACTERS_A_TOKEN, Forecast
from solution.runs.admission.token_window import Reservation, TokenWindow

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class SampleJob(Generic[Result]):
    work: Callable[[], Result]  # starts its own clock, so that it spends none of it in a queue
    characters: int
    seconds: float  # its deadline
    meter: Meter | None = None  # the one that `work` gives its model
    parts: int = 1  # that share the deadline equally


class Dispatcher:
    """Threads may share one. Each can always have one job in flight, so none waits on the others.

    A `Forecast` admits metered jobs to an engine that has a pace, and a `TokenWindow` all others.
    """

    def __init__(self) -> None:
        self._window = TokenWindow()
        self._forecast: Forecast | None = None
        self._changed = threading.Condition()

    def as_finished(
        self,
        jobs: Iterable[SampleJob[Result]],
        capabilities: Capabilities,
        before_each: Callable[[], object] = lambda: None,
    ) -> Iterator[tuple[int, Result]]:
        """Each job's place among the jobs, and its result. A job's error is raised here."""
        if capabilities.concurrency == 1:
            for place, job in enumerate(jobs):
                before_each()
                yield place, job.work()
            return
        running: dict[Future[Result], int] = {}
        finished: deque[Future[Result]] = deque()

        def leave(job: SampleJob[Result], reservation: Reservation, future: Future[Result]) -> None:
            with self._changed:
                self._window.leave(reservation)
                if self._forecast and job.meter:
                    self._forecast.leave(job.meter)
                finished.append(future)
                self._changed.notify_all()

        def collect(until: Callable[[], bool]) -> Iterator[tuple[int, Result]]:
            while running:
                with self._changed:
                    self._changed.wait_for(lambda: finished or until())
                if not finished:
                    return
                future = finished.popleft()
                yield running.pop(future), future.result()

        pool = ThreadPoolExecutor(capabilities.concurrency)
        try:
            for place, job in enumerate(jobs):
                yield from collect(until=partial(self._has_room, job, capabilities))
                before_each()
                with self._changed:
                    reservation = self._enter(job, capabilities)
                future = pool.submit(job.work)
                running[future] = place
                future.add_done_callback(partial(leave, job, reservation))
            yield from collect(until=lambda: False)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def in_order(
        self,
        jobs: Iterable[SampleJob[Result]],
        capabilities: Capabilities,
        before_each: Callable[[], object] = lambda: None,
    ) -> Iterator[Result]:
        ahead: dict[int, Result] = {}
        due = 0
        for place, result in self.as_finished(jobs, capabilities, before_each):
            ahead[place] = result
            while due in ahead:
                yield ahead.pop(due)
                due += 1

    def _has_room(self, job: SampleJob[Any], capabilities: Capabilities) -> bool:
        if len(self._window) < capabilities.replicas:
            return True
        if len(self._window) >= capabilities.concurrency:
            return False
        if self._forecast and job.meter:
            return self._forecast.has_room(job.characters, job.seconds / job.parts)
        return self._window.has_room(_tokens(job, capabilities))

    def _enter(self, job: SampleJob[Any], capabilities: Capabilities) -> Reservation:
        if capabilities.pace and job.meter:
            self._forecast = self._forecast or Forecast(capabilities.pace, capabilities.replicas)
            self._forecast.enter(job.meter, job.characters, job.seconds / job.parts)
        return self._window.enter(_tokens(job, capabilities), job.seconds)


def _tokens(job: SampleJob[Any], capabilities: Capabilities) -> int:
    return job.characters // (CHARACTERS_A_TOKEN * capabilities.replicas)
