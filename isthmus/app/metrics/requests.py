"""The requests that this process has answered. Prometheus reads each web process as a target of its own."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

registry = CollectorRegistry()
ProcessCollector(registry=registry)

_requests = Counter("isthmus_http_requests", "Requests answered.", ("method", "route", "status"), registry=registry)
_seconds = Histogram(
    "isthmus_http_request_seconds",
    "Time until the reply began, including any `wait`.",
    ("method", "route"),
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=registry,
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests.labels(method, route, status).inc()
    _seconds.labels(method, route).observe(seconds)
