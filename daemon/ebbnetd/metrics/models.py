"""The metrics that are read off each model's latest version when Prometheus asks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

# By family: its type, the label that tells its series apart within a model, and its meaning.
FAMILIES = {
    "cases": ("counter", "outcome", "Cases by outcome, over the life of the state folder."),
    "version": ("gauge", "", "The version that queries see."),
    "version_cases": ("gauge", "", "Cases learned into the version that queries see."),
    "paused": ("gauge", "", "1 while learning is paused."),
    "backlog_cases": ("gauge", "", "Cases that are journalled and not yet learned."),
    "consumer_lag": ("gauge", "", "Messages not yet read from the broker."),
    "state_bytes": ("gauge", "", "The size of the state folder's database."),
    "drift_distance": ("gauge", "variable", "How far a table has moved from its start, 0 to 1."),
    "drift_sample_size": ("gauge", "variable", "The sum of the sample sizes of a table's rows."),
}


class Reading(NamedTuple):
    """One model's values by family: a number, or a number for each value of its label."""

    model: str
    values: Mapping[str, float | Mapping[str, float]]


class ModelCollector(Collector):
    def __init__(self, read: Callable[[], Iterable[Reading]]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        readings = list(self._read())
        for name, (kind, label, meaning) in FAMILIES.items():
            family = Metric(f"ebbnet_{name}", meaning, kind)
            series = f"{family.name}_total" if kind == "counter" else family.name
            for model, values in readings:
                value = values.get(name, {})
                if isinstance(value, Mapping):
                    for which, number in value.items():
                        family.add_sample(series, {"model": model, label: which}, number)
                else:
                    family.add_sample(series, {"model": model}, value)
            yield family
