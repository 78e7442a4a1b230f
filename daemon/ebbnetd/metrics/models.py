"""The metrics that are read off each model's latest version when Prometheus asks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

COUNTER, GAUGE = "counter", "gauge"
# By family: its type, the labels that tell its series apart within a model, and its meaning.
# These counters are part of a model's state, so they last across restarts.
FAMILIES = {
    "cases": (COUNTER, "outcome", "Cases by outcome: learned, duplicate or rejected."),
    "approximate_cases": (COUNTER, "", "Cases learned from approximate posteriors."),
    "assembly": (COUNTER, "event", "What became of the parts of cases, and of readings."),
    "open_cases": (GAUGE, "", "Cases that wait for a later part."),
    "version": (GAUGE, "", "The version that queries see."),
    "version_cases": (GAUGE, "", "Cases learned into the version that queries see."),
    "paused": (GAUGE, "", "1 while learning is paused."),
    "keys": (GAUGE, "", "The keys of a keyed model."),
    "backlog_cases": (GAUGE, "", "Cases that are journalled and not yet learned."),
    "consumer_lag": (GAUGE, "", "Messages not yet read from the broker."),
    "state_bytes": (GAUGE, "", "The size of the state folder's database."),
    "drift_distance": (GAUGE, "variable", "How far a table has moved from its start, 0 to 1."),
    "drift_sample_size": (GAUGE, "variable", "The sum of the sample sizes of a table's rows."),
    "drift_alarms": (COUNTER, "variable", "Alarms that named a table."),
    "drift_informed_cases": (COUNTER, "variable", "Cases that said anything about a table."),
    "score_cases": (COUNTER, "", "Cases scored before they were learned."),
    "score_log_loss": (COUNTER, "", "Minus the log probability of the scored cases, in nats."),
    "score_baseline_cases": (COUNTER, "", "Cases also scored by the frozen baseline."),
    "score_baseline_log_loss": (COUNTER, "tables", "Log loss on those cases: baseline and live."),
    "score_baseline_impossible": (COUNTER, "", "Cases that the baseline rules out."),
    "score_variable_cases": (COUNTER, "variable", "Cases in a variable's Z monitor."),
    "score_variable_surprise": (COUNTER, "variable", "A variable's log loss given its parents."),
    "score_variable_expected": (COUNTER, "variable", "The surprise that its table expected."),
    "score_variable_variance": (COUNTER, "variable", "The variance that its table expected."),
    "score_variable_z": (GAUGE, "variable", "(surprise - expected) / sqrt(variance), so far."),
    "score_target_cases": (COUNTER, "variable", "Cases in which a target was observed."),
    "score_target_log_loss": (COUNTER, "variable", "Log loss of a target's predictions, in nats."),
    "score_target_brier": (COUNTER, "variable", "Brier score of a target's predictions."),
    "score_target_correct": (COUNTER, "variable", "Predictions whose likeliest state was right."),
    "score_calibration_forecasts": (COUNTER, "variable bin", "Forecasts in the tenth up to bin."),
    "score_calibration_predicted": (COUNTER, "variable bin", "The sum of those forecasts."),
    "score_calibration_happened": (COUNTER, "variable bin", "How many of them came true."),
}


class Reading(NamedTuple):
    """One model's values by family: a number, or numbers by the values of its labels."""

    model: str
    values: Mapping[str, float | Mapping[Any, float]]
    shard: int | None = None  # in a fleet


class ModelCollector(Collector):
    def __init__(self, read: Callable[[], Iterable[Reading]]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        readings = list(self._read())
        for name, (kind, labels, meaning) in FAMILIES.items():
            names = labels.split()
            family = Metric(f"ebbnet_{name}", meaning, kind)
            series = f"{family.name}_total" if kind == COUNTER else family.name
            for model, values, shard in readings:
                whose = {"model": model} | ({} if shard is None else {"shard": str(shard)})
                value = values.get(name, {})
                for which, number in (value if isinstance(value, Mapping) else {(): value}).items():
                    named = zip(names, [which] if isinstance(which, str) else which, strict=True)
                    family.add_sample(series, whose | dict(named), number)
            yield family
