"""A model's learner, as the rest of the service sees it."""

from collections.abc import Mapping
from typing import Any

from ebbnet import Learner, Network, Snapshot
from ebbnet.arrays import Floats
from ebbnet.errors import InvalidSetting
from ebbnetd.store.journal import CaseBatch
from ebbnetd.store.networks import with_counts

# The engine's budget keeps any one case to about this.
LONGEST_CASE_SECONDS = 0.05


class Tables:
    """The tables of one version. Immutable, and safe on any thread."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.cases = snapshot.cases

    def snapshot(self, key: str | None) -> Snapshot:
        if key is not None:
            raise InvalidSetting("the model is not keyed; leave out `key`")
        return self._snapshot


class Learners:
    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.network = learner.network
        self.keyed = False

    @classmethod
    def start(cls, network: Network, keyed: bool, settings: Mapping[str, Any]) -> "Learners":
        return cls(Learner(network, **_checked(settings)))

    @classmethod
    def restore(cls, network: Network, state: Mapping[str, Any]) -> "Learners":
        return cls(Learner.restore(network, state["learner"]))

    def state(self) -> dict[str, Any]:
        return {"keyed": self.keyed, "learner": self._learner.state()}

    @property
    def cases(self) -> int:
        return self._learner.cases

    @property
    def keys(self) -> list[str]:
        return []

    def learn(self, batch: CaseBatch) -> Floats:
        return self._learner.learn(batch.cases)

    def tables(self, version: int) -> Tables:
        return Tables(self._learner.snapshot(version))

    def configure(self, settings: Mapping[str, Any], keep_counts: bool = False) -> None:
        counts = self._learner.state()
        self._learner.configure(**_checked(settings))
        if keep_counts:
            self._combine(counts, self._learner)

    def replace_settings(self, settings: Mapping[str, Any]) -> None:
        """Takes these settings and the defaults, and keeps the counts."""
        self._combine(self._learner.state(), Learner(self.network, **_checked(settings)))

    def take_tables(self, other: "Learners", key: str | None) -> None:
        """Takes what `other` has learned, for one key or for all, and keeps the settings."""
        self._combine(other._learner.state(), self._learner)

    def carried_over(
        self, network: Network, variables: list[str], settings: Mapping[str, Any]
    ) -> "Learners":
        """A start for `network`, in which `variables` keep what has been learned of them."""
        fresh = Learner(network, **_checked(settings)).snapshot()
        carried = Learners(Learner(with_counts(fresh, self._learner.snapshot(), variables)))
        carried.replace_settings(settings)
        return carried

    def hardest_case_seconds(self) -> float:
        return min(self.network.prepare(None, {}).exact_ms / 1000, LONGEST_CASE_SECONDS)

    def _combine(self, counts: dict[str, Any], settled: Learner) -> None:
        settings = {name: settled.state()[name] for name in ("settings", "variables")}
        self._learner = Learner.restore(self.network, counts | settings)


def _checked(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The engine checks the rest; these would fail as Python's own errors."""
    for name in settings.keys() & {"self", "network"}:
        raise InvalidSetting(f"there is no setting {name!r}")
    if not isinstance(settings.get("variables", {}), Mapping):
        raise InvalidSetting("`variables` maps each variable's name to its own settings")
    return settings
