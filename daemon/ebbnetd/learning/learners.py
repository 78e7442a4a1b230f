"""A model's learner, keyed or not, behind one face."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from ebbnet import KeyedLearner, Learner, Network, Snapshot
from ebbnet.adaptation.keyed import KeyedView
from ebbnet.arrays import Flags, Floats
from ebbnet.errors import InvalidSetting
from ebbnetd.store.journal import CaseBatch

# The engine's budget keeps most cases of even the hardest networks under this.
LONGEST_CASE_SECONDS = 0.05


class Tables:
    """The tables of one version. Immutable, and safe on any thread."""

    def __init__(self, frozen: Snapshot | KeyedView) -> None:
        self._frozen = frozen
        self.cases, self.version = frozen.cases, frozen.version

    def snapshot(self, key: str | None) -> Snapshot:
        if isinstance(self._frozen, Snapshot):
            _refuse(key)
            return self._frozen
        if key is None:
            raise InvalidSetting("the model is keyed; say which `key` is meant")
        return self._frozen.snapshot(key)


class Learners:
    """`engine` has what both kinds share: scores, alarms, and the settings of the whole."""

    def __init__(self, engine: Learner | KeyedLearner) -> None:
        self.engine, self.network = engine, engine.network
        self.keyed = isinstance(engine, KeyedLearner)

    @classmethod
    def start(cls, network: Network, keyed: bool, settings: Mapping[str, Any]) -> Self:
        return cls((KeyedLearner if keyed else Learner)(network, **settings))

    @classmethod
    def restore(cls, network: Network, state: Mapping[str, Any]) -> Self:
        return cls((KeyedLearner if state["keyed"] else Learner).restore(network, state["learner"]))

    def state(self) -> dict[str, Any]:
        return {"keyed": self.keyed, "learner": self.engine.state()}

    @property
    def cases(self) -> int:
        return self.engine.cases

    @property
    def entries(self) -> int:
        """In the tables of all keys."""
        copies = len(self.engine) if isinstance(self.engine, KeyedLearner) else 1
        return copies * len(self.network.probabilities)

    @property
    def keys(self) -> list[str]:
        return self.engine.keys() if isinstance(self.engine, KeyedLearner) else []

    def learn(
        self, batch: CaseBatch, predictions: Floats | None = None, only_predict: Flags | None = None
    ) -> Floats:
        given: dict[str, Any] = {"predictions": predictions, "only_predict": only_predict}
        if isinstance(self.engine, KeyedLearner):
            return self.engine.learn(batch.cases, batch.keys or [], **given)
        return self.engine.learn(batch.cases, **given)

    def explain(self, one: CaseBatch) -> str:
        if isinstance(self.engine, KeyedLearner):
            return self.engine.explain(one.cases, *one.keys or ())
        return self.engine.explain(one.cases)

    def tables(self, version: int) -> Tables:
        if isinstance(self.engine, KeyedLearner):
            return Tables(self.engine.view(version))
        return Tables(self.engine.snapshot(version))

    def settings(self, key: str | None) -> dict[str, Any]:
        if isinstance(self.engine, KeyedLearner) and key is not None:
            return self.engine.settings_of(key)
        return self.engine.settings

    def check_key(self, key: str | None) -> None:
        if not self.keyed:
            _refuse(key)

    def configure(self, settings: Mapping[str, Any], key: str | None) -> None:
        if "key" in settings:
            raise InvalidSetting("`key` is no setting; put it beside `op`")
        self.engine.configure(**settings, **({} if key is None else {"key": key}))

    def configure_keeping(
        self, settings: Mapping[str, Any], key: str | None, keeps: Callable[[str | None], bool]
    ) -> None:
        """As `configure`, but the copies for which `keeps` holds keep their sample sizes."""
        copies: Sequence[str | None] = self.keys if self.keyed else [None]
        kept = list(filter(keeps, copies))
        before = self.restore(self.network, self.state()) if kept else self
        self.configure(settings, key)
        for copy in kept:
            self.take_tables(before, copy)

    def take_tables(self, other: Any, key: str | None) -> None:
        """Takes what `other` has learned, for one key or for all, and keeps the settings."""
        if isinstance(self.engine, KeyedLearner):
            self.engine.take_tables(other.engine, None if key is None else [key])
        else:
            self.engine.take_tables(other.engine)

    def carried_over(
        self, network: Network, variables: list[str], settings: Mapping[str, Any]
    ) -> Self:
        """A start for `network`, in which `variables` keep what has been learned of them."""
        carried = self.start(network, self.keyed, settings)
        old, new, fresh = self.engine, carried.engine, Learner(network, **settings).snapshot()
        if isinstance(old, KeyedLearner) and isinstance(new, KeyedLearner):
            for key in old.keys():  # noqa: SIM118 (not a dict)
                new.put(key, _with_counts(fresh, old.snapshot(key), variables))
        elif isinstance(old, Learner) and isinstance(new, Learner):
            new.take_tables(_with_counts(fresh, old.snapshot(), variables))
        return carried

    def hardest_case_seconds(self) -> float:
        return min(self.network.prepare(None, {}).exact_ms / 1000, LONGEST_CASE_SECONDS)


def _refuse(key: str | None) -> None:
    if key is not None:
        raise InvalidSetting("the model is not keyed; leave out `key`")


def _with_counts(fresh: Snapshot, learned: Snapshot, variables: list[str]) -> Snapshot:
    """`fresh`, with the tables and sample sizes of `variables` taken from `learned`."""
    probabilities, experience = fresh.probabilities.copy(), fresh.experience.copy()
    for name in variables:
        variable = fresh.structure.index(name)
        fresh.structure.table(probabilities, variable)[...] = learned.table(name)
        fresh.structure.rows(experience, variable)[...] = learned.ess(name)
    return Snapshot(fresh, probabilities, experience, learned.cases, learned.version)
