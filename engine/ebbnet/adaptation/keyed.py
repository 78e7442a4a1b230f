"""Many copies of a network, each of which learns from the cases of its own key."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ebbnet.adaptation.base import NOTHING, BaseLearner, CaseInput, blank_scores
from ebbnet.adaptation.diagnosis import explain
from ebbnet.arrays import Flags, Floats, Ints
from ebbnet.errors import InvalidCase, InvalidSetting
from ebbnet.model.names import quote
from ebbnet.model.network import Network, Snapshot

# The copy that never learns: unseen keys answer from it and start from it.
START = 0

# Probabilities, sample sizes and the number of cases.
_Tables = tuple[Floats, Floats, int]


class KeyedView:
    """The tables of every key at one moment. Immutable."""

    def __init__(
        self, network: Network, tables: dict[str | None, _Tables], cases: int, version: int
    ) -> None:
        self._network, self._tables = network, tables
        self.cases, self.version = cases, version

    def __contains__(self, key: object) -> bool:
        return key is not None and key in self._tables

    def __len__(self) -> int:
        return len(self._tables) - 1

    def snapshot(self, key: str | None) -> Snapshot:
        """An unseen key, or None, has the starting tables."""
        probabilities, sizes, cases = self._tables.get(key) or self._tables[None]
        return Snapshot(self._network, probabilities, sizes, cases, self.version)


class KeyedLearner(BaseLearner):
    """A `Learner` for each key, all on one structure. Scores are summed over the keys."""

    def __init__(self, network: Network, /, **settings: Any) -> None:
        super().__init__(network, **settings)
        if network.levels:
            raise InvalidSetting("a keyed model cannot have levels; leave out one or the other")
        self._copies: dict[str, int] = {}
        self._keys: list[str | None] = [None]
        self._viewed: dict[str | None, _Tables] = {}
        self._stale = np.ones(1, np.bool_)

    def __contains__(self, key: object) -> bool:
        return key in self._copies

    def __len__(self) -> int:
        return len(self._copies)

    def keys(self) -> list[str]:
        with self._lock:
            return [key for key in self._keys if key is not None]

    def settings_of(self, key: str) -> dict[str, Any]:
        with self._lock:
            return self._population.settings_of(self._copies.get(key, START)).in_full()

    def learn(
        self,
        cases: CaseInput,
        keys: Sequence[str] | str,
        *,
        predictions: Floats | None = None,
        only_predict: Flags | None = None,
    ) -> Floats:
        """As `Learner.learn`. `keys` has one key for each case, or is the one key of all."""
        encoded = self._encode(cases)
        scores = blank_scores(len(encoded.codes), only_predict)
        with self._lock:
            given = self._checked_predictions(predictions, len(scores))
            self._run(encoded, self._admit(_one_each(keys, len(scores))), given, scores)
        return scores

    def predict(self, cases: CaseInput, keys: Sequence[str] | str) -> Floats:
        encoded = self._encode(cases)
        with self._lock:
            each = _one_each(keys, len(encoded.codes))
            owners = np.array([self._copies.get(key, START) for key in each], np.int64)
            predictions = self._blank_predictions(len(owners))
            self._run(encoded, owners, predictions.reshape(-1), NOTHING)
        return predictions

    def configure(self, /, key: str | None = None, **changes: Any) -> None:
        """Changes the settings of one key, or else of all, including those still to come."""
        with self._lock:
            if key is None:
                self._population.configure_all(changes)
                self._changed_all()
            else:
                plan = self._population.plan_for_one(self._copies.get(key, START), changes)
                self._population.configure_one(self._admit([key])[0], *plan)

    def snapshot(self, key: str | None, version: int | None = None) -> Snapshot:
        """An unseen key, or None, has the starting tables."""
        with self._lock:
            return self._snapshot(START if key is None else self._copies.get(key, START), version)

    def view(self, version: int | None = None) -> KeyedView:
        """A snapshot of every key. It copies only the keys that have changed since the last."""
        with self._lock:
            stock, stale = self._population.stock, np.flatnonzero(self._stale).tolist()
            self._population.settle(stale)
            probabilities, counts = stock.arrays["probabilities"], stock.arrays["counts"]
            for copy, cases in zip(stale, stock.heads["cases"][stale].tolist(), strict=True):
                sizes = self.network.structure.row_sums(counts[copy])
                self._viewed[self._keys[copy]] = (probabilities[copy].copy(), sizes, cases)
            self._stale[:] = False
            version = self.cases if version is None else version
            return KeyedView(self.network, self._viewed.copy(), self.cases, version)

    def explain(self, case: CaseInput, key: str) -> str:
        return explain(self.snapshot(key), self._encode(case))

    def put(self, key: str | None, network: Network) -> None:
        """Starts a key afresh from these tables and sample sizes; None stands for unseen keys."""
        with self._lock:
            self._population.check_fits(network)
            self._population.put(START if key is None else self._admit([key])[0], network)
            self._population.stock.heads["cases"][START], self._stale[START] = 0, True

    def take_tables(self, source: "KeyedLearner", keys: Iterable[str] | None = None) -> None:
        """Makes these keys, or else all, what they are in `source`, but for their settings.

        A key that `source` does not have goes back to the starting tables.
        """
        with self._lock, source._lock:
            self._population.check_fits(source.network)
            chosen = dict.fromkeys([*source.keys(), *self.keys()] if keys is None else keys)
            wanted = [key for key in chosen if key in source or key in self]
            originals = [source._copies.get(key, START) for key in wanted]
            self._population.take(self._admit(wanted).tolist(), source._population, originals)

    def forget(self, keys: Iterable[str]) -> None:
        """Drops these keys with their tables and settings."""
        with self._lock:
            for key in dict.fromkeys(keys):
                if key not in self._copies:
                    continue
                copy, last = self._copies.pop(key), self._keys.pop()
                self._population.stock.remove(copy)
                self._viewed.pop(key, None)
                if last is not None and last != key:
                    self._keys[copy], self._copies[last], self._stale[copy] = last, copy, True
            self._stale = self._stale[: len(self._keys)]

    def state(self, keys: Iterable[str] | None = None) -> dict[str, Any]:
        """All that `restore` needs to go on with these keys, or else with all."""
        with self._lock:
            kept = self.keys() if keys is None else [k for k in dict.fromkeys(keys) if k in self]
            return self._state([START, *map(self._copies.__getitem__, kept)]) | {"keys": kept}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self._name(state["keys"])

    def _admit(self, keys: Sequence[str]) -> Ints:
        """The copies of keys that are about to change. Makes those that are missing."""
        try:
            copies = np.fromiter(map(self._copies.__getitem__, keys), np.int64, len(keys))
        except (KeyError, TypeError):
            for key in keys:
                if not isinstance(key, str):
                    raise InvalidCase(f"a key is a string, unlike {quote(key)}") from None
            new = [str(key) for key in dict.fromkeys(keys) if key not in self._copies]
            self._population.stock.add(len(new))
            self._name(new)
            return self._admit(keys)
        self._stale[copies] = True
        return copies

    def _name(self, new: list[str]) -> None:
        self._copies.update((key, copy) for copy, key in enumerate(new, len(self._keys)))
        self._keys += new
        self._stale = np.concatenate([self._stale, np.ones(len(new), np.bool_)])

    def _key_of(self, copy: int) -> str | None:
        return self._keys[copy]

    def _changed_all(self) -> None:
        self._stale[:] = True


def _one_each(keys: Sequence[str] | str, count: int) -> Sequence[str]:
    if isinstance(keys, str):
        return [keys] * count
    if len(keys) != count:
        raise InvalidCase(f"{count} cases came with {len(keys)} keys; give one key for each case")
    return keys
