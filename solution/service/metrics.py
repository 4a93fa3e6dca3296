"""The figures of /metrics, and the middleware that times requests."""

import time
from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from solution.runs.family import FALLBACK, Prediction

_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 30, 60, 120)


class Metrics:
    def __init__(self, queue_length: Callable[[], int]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "shoptalk_requests", "Requests.", ["route", "code"], registry=registry
        )
        self._seconds = Histogram(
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
        waiting.set_function(queue_length)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_results(self, predictions: Iterable[Prediction]) -> None:
        for prediction in predictions:
            self._results.labels(prediction.status, str(FALLBACK in prediction.marks).lower()).inc()


class MetricsMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), 500

        async def noting_the_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_the_status)
        finally:
            # By the route and not the path, so that strangers cannot add labels without end.
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.count_request(route, status, time.monotonic() - started)
