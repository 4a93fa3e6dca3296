"""Keeping an engine busy: as many jobs in flight as it can finish within their deadlines."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from solution.engine.contract import Capabilities
from solution.runs.token_window import Ticket, TokenWindow

Result = TypeVar("Result")

_CHARACTERS_A_TOKEN = 3


@dataclass(frozen=True, slots=True)
class Job(Generic[Result]):
    work: Callable[[], Result]  # starts its own clock, so that it spends none of it in a queue
    characters: int
    seconds: float  # its deadline


class Dispatcher:
    """Threads may share one. Each can always have one job in flight, so none waits on the others."""

    def __init__(self) -> None:
        self._window = TokenWindow()
        self._changed = threading.Condition()

    def as_finished(
        self,
        jobs: Iterable[Job[Result]],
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

        def leave(ticket: Ticket, future: Future[Result]) -> None:
            with self._changed:
                self._window.leave(ticket)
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
                tokens = job.characters // (_CHARACTERS_A_TOKEN * capabilities.replicas)
                yield from collect(until=partial(self._has_room, tokens, capabilities))
                before_each()
                with self._changed:
                    ticket = self._window.enter(tokens, job.seconds)
                future = pool.submit(job.work)
                running[future] = place
                future.add_done_callback(partial(leave, ticket))
            yield from collect(until=lambda: False)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def in_order(
        self,
        jobs: Iterable[Job[Result]],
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

    def _has_room(self, tokens: int, capabilities: Capabilities) -> bool:
        if len(self._window) < capabilities.replicas:
            return True
        return len(self._window) < capabilities.concurrency and self._window.has_room(tokens)
