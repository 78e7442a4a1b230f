"""The metrics that count things as they happen. They start from zero with the process.

No label takes its values from a message, so that no sender can add series without bound.
"""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    PlatformCollector,
    ProcessCollector,
    disable_created_metrics,
)

QUERY_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
COMMIT_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class Instruments:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        PlatformCollector(registry=self.registry)
        self.rejects = self._counter("rejects", "Rejects, by their error's code.", "code")
        self.other_fields = self._counter("ignored_fields", "Fields that named no variable.")
        self.unsent = self._counter("unsent_messages", "Rejects and events that were dropped.")
        self.controls = self._counter("control_requests", "Control requests.", "op", "outcome")
        self.answers = self._counter("query_answers", "Queries answered.", "exact")
        self.query_errors = self._counter("query_errors", "Queries that failed.", "code")
        self.misses = self._counter(
            "query_deadline_misses", "Queries answered late, or refused as overloaded."
        )
        self.query_seconds = self._histogram(
            "query_duration", "From a query's receipt to its final reply.", QUERY_BUCKETS
        )
        self.commit_seconds = self._histogram(
            "journal_commit_duration", "Time to put one batch on disk.", COMMIT_BUCKETS
        )
        self.ready = Gauge("ebbnet_ready", "1 while /readyz answers 200.", registry=self.registry)
        self.incidents = Counter(
            "ebbnet_incidents_total",
            "Trouble with the broker or the stored state.",
            ["kind"],
            registry=self.registry,
        )

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"ebbnet_{name}_total", meaning, ["model", *labels], registry=self.registry)

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
        name = f"ebbnet_{name}_seconds"
        return Histogram(name, meaning, ["model"], registry=self.registry, buckets=buckets)


class QueryMeters:
    """One model's query metrics, looked up once."""

    def __init__(self, instruments: Instruments, model: str) -> None:
        self._model, self._errors = model, instruments.query_errors
        self._seconds = instruments.query_seconds.labels(model)
        self._misses = instruments.misses.labels(model)
        self._answers = [instruments.answers.labels(model, exact) for exact in ("false", "true")]
        self._errors.labels(model, "overloaded")

    def answered(self, exact: bool, seconds: float, late: bool) -> None:
        self._seconds.observe(seconds)
        self._answers[exact].inc()
        if late:
            self._misses.inc()

    def failed(self, code: str, seconds: float) -> None:
        self._seconds.observe(seconds)
        self._errors.labels(self._model, code).inc()
        if code == "overloaded":
            self._misses.inc()
