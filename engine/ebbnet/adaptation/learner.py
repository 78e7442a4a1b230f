"""A network that learns from one case after another."""

from collections.abc import Mapping
from typing import Any

from ebbnet.adaptation.base import FIRST_COPY, NOTHING, BaseLearner, CaseInput, blank_scores
from ebbnet.adaptation.diagnosis import explain
from ebbnet.adaptation.levels import LevelLearners
from ebbnet.arrays import Flags, Floats
from ebbnet.model.network import Network, Snapshot


class Learner(BaseLearner):
    """Keeps the tables of `network` true to a stream of cases. Safe to share between threads.

    The settings are those of `TableSettings` and `ModelSettings`; `variables` gives the former
    for single variables, with `rows` for single rows.
    """

    def __init__(self, network: Network, /, **settings: Any) -> None:
        super().__init__(network, **settings)
        self._levels = LevelLearners(Learner, network.levels, settings)

    def learn(
        self,
        cases: CaseInput,
        *,
        predictions: Floats | None = None,
        only_predict: Flags | None = None,
    ) -> Floats:
        """Learns the cases in order, and returns the log probability that each had beforehand.

        An impossible case (-inf) or an empty one (0) changes nothing and is not counted. An
        unknown state raises before anything is learned.

        `predictions` is laid out as by `predict`. A row of NaN is filled in just before its case
        is learned; any other row is the earlier prediction on which the targets are to be scored.
        A case flagged in `only_predict` gets its row, and NaN for a score, and is not learned.
        """
        encoded = self._encode(cases)
        scores = blank_scores(len(encoded.codes), only_predict)
        with self._lock:
            self._run(
                encoded, FIRST_COPY, self._checked_predictions(predictions, len(scores)), scores
            )
            if self.network.levels:
                self._levels.learn(encoded, scores)
        return scores

    def predict(self, cases: CaseInput) -> Floats:
        """For each case, the targets' posteriors side by side, given all but the targets.

        A row is NaN if the rest of its case is impossible. Nothing is learned or scored.
        """
        encoded = self._encode(cases)
        with self._lock:
            predictions = self._blank_predictions(len(encoded.codes))
            self._run(encoded, FIRST_COPY, predictions.reshape(-1), NOTHING)
        return predictions

    def configure(self, /, **changes: Any) -> None:
        """Changes settings between two cases. Sample sizes are kept unless new ones are given."""
        with self._lock:
            self._population.configure_all(changes)
            self._levels.configure(changes)

    def replace_settings(self, /, **settings: Any) -> None:
        with self._lock:
            super().replace_settings(**settings)
            self._levels.replace_settings(settings)

    def snapshot(self, version: int | None = None) -> Snapshot:
        """The tables as they stand. Its version is the number of cases, unless one is given."""
        with self._lock:
            snapshot = self._snapshot(0, version)
            snapshot.levels = self._levels.snapshots()
            return snapshot

    def explain(self, case: CaseInput) -> str:
        """Says which zero makes a case impossible, and what to do about it."""
        return explain(self.snapshot(), self._encode(case))

    def take_tables(self, source: "Learner | Network") -> None:
        """Goes on from another's tables and sample sizes. Keeps the settings, scores and alarms."""
        if isinstance(source, Network):
            with self._lock:
                self._population.check_fits(source)
                self._population.put(0, source)
        else:
            with self._lock, source._lock:
                self._population.check_fits(source.network)
                self._population.take([0], source._population, [0])
                self._levels.take_tables(source._levels)

    def state(self) -> dict[str, Any]:
        """All that `restore` needs: arrays of numbers and plain values."""
        with self._lock:
            return self._state([0]) | {"levels": self._levels.state()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self._levels.restore(state.get("levels", {}), state["settings"])
