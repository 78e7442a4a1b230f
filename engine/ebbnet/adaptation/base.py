"""What a `Learner` and a `KeyedLearner` share: one is a population of one, the other of many."""

import threading
import warnings
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ebbnet.adaptation.diagnosis import uninformed_by
from ebbnet.adaptation.population import Population
from ebbnet.adaptation.sequence import learn_cases
from ebbnet.adaptation.settings import Settings
from ebbnet.adaptation.stock import parts
from ebbnet.arrays import Flags, Floats, Ints
from ebbnet.errors import InvalidCase, InvalidNetwork, InvalidSetting
from ebbnet.model.cases import Cases, checked
from ebbnet.model.names import quote
from ebbnet.model.network import Network, Snapshot
from ebbnet.monitors.alarms import ALARMS_KEPT, Alarm
from ebbnet.monitors.layout import new_ledger
from ebbnet.monitors.scores import Scores

CaseInput = Cases | NDArray[Any] | Iterable[Mapping[str, object]] | Mapping[str, object]

STATE_FORMAT = 1
NOTHING: Floats = np.empty(0)
FIRST_COPY: Ints = np.empty(0, np.int64)


class BaseLearner:
    def __init__(self, network: Network, /, **settings: Any) -> None:
        if not isinstance(network, Network):
            raise InvalidNetwork(f"{quote(network)} is not a network; read one with ebbnet.load")
        self.network = network
        self.alarm_count = 0
        self._alarms: deque[Alarm] = deque(maxlen=ALARMS_KEPT)
        self._lock = threading.RLock()
        self._population = Population(network)
        self._population.configure_all(settings)
        # Taken after the settings, so that zeros which they lift are lifted in the baseline too.
        start = self._population.stock.arrays["probabilities"][0].copy()
        self._ledger = new_ledger(network.structure, start)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.network.name}: {self.cases:,} cases>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).restore, (self.network, self.state())

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that `restore` needs: arrays of numbers and plain values."""

    @property
    def settings(self) -> dict[str, Any]:
        """Plain values, which the constructor accepts."""
        return self._population.profiles[0].in_full()

    @property
    def cases(self) -> int:
        """How many cases the tables have learned."""
        with self._lock:
            return int(self._population.stock.heads["cases"].sum())

    @property
    def approximate_cases(self) -> int:
        """How many cases cost more than the `budget`, and were learned approximately."""
        return int(self._ledger.totals[0]["approximate_cases"])

    @property
    def alarms(self) -> list[Alarm]:
        """The latest thousand alarms, oldest first."""
        return self.alarms_after(0)

    def alarms_after(self, number: int) -> list[Alarm]:
        with self._lock:
            return (
                list(self._alarms)[number - self.alarm_count :] if number < self.alarm_count else []
            )

    def scores(self) -> Scores:
        """The prequential scores of all cases so far."""
        with self._lock:
            return Scores(self.network.structure, self._ledger, self._population.rules.targets)

    def set_baseline(self, network: Network) -> None:
        """Scores the cases to come against these frozen tables, in place of the start."""
        with self._lock:
            self._population.check_fits(network)
            self._ledger = replace(self._ledger, baseline=network.probabilities.copy())

    def uninformed(self, observed: Iterable[str] | None = None) -> list[str]:
        """The adapting tables that these variables, or else the cases so far, say nothing about."""
        structure = self.network.structure
        with self._lock:
            silent = self._ledger.monitors["informed"] == 0
            tables = self._population.profiles[0].tables
        if observed is not None:
            silent = uninformed_by(structure, observed)
        return [structure.variables[v] for v in np.flatnonzero(silent) if tables[v].mode != "fixed"]

    def replace_settings(self, /, **settings: Any) -> None:
        """Takes these settings and the defaults in place of all others. Keeps every sample size."""
        with self._lock:
            self._population.replace_settings(settings)
            self._changed_all()

    @classmethod
    def restore(cls, network: Network, state: Mapping[str, Any]) -> Self:
        """Goes on from a `state()` as if never stopped."""
        if state.get("format") != STATE_FORMAT:
            raise InvalidSetting(f"cannot read a state of format {quote(state.get('format'))}")
        learner = cls(network)
        learner._restore(state)
        return learner

    def _restore(self, state: Mapping[str, Any]) -> None:
        population, structure = self._population, self.network.structure
        if state["counts"].shape[1:] != (structure.table_starts[-1],) or (
            list(state["names"]) != list(structure.variables)
        ):
            raise InvalidNetwork(f"the state was not learned on {self.network.name}")
        profiles = (state["settings"], *state["key_settings"])
        population.use([Settings(structure, {}, given) for given in profiles])
        if state["witness"].size:
            population.stock.hold_witnesses()
        population.stock.add(len(state["counts"]) - 1)
        for name, part in (parts(population.stock.arrays) | self._ledger_parts()).items():
            part[: len(state[name])] = state[name]
        self.alarm_count = state["alarm_count"]
        self._alarms.extend(Alarm(*alarm) for alarm in state["alarms"])

    def _state(self, copies: list[int]) -> dict[str, Any]:
        population = self._population
        population.settle(copies)
        return {
            "format": STATE_FORMAT,
            "names": list(self.network.variables),
            "settings": population.profiles[0].given(),
            "key_settings": [profile.given() for profile in population.profiles[1:]],
            "alarm_count": self.alarm_count,
            "alarms": list(map(list, self._alarms)),
            **{name: part[copies] for name, part in parts(population.stock.arrays).items()},
            **{name: part.copy() for name, part in self._ledger_parts().items()},
        }

    def _ledger_parts(self) -> dict[str, NDArray[Any]]:
        names = ("totals", "monitors", "bins", "baseline")
        return parts({name: getattr(self._ledger, name) for name in names})

    def _snapshot(self, copy: int, version: int | None) -> Snapshot:
        stock = self._population.stock
        self._population.settle([copy])
        cases = int(stock.heads["cases"][copy])
        sizes = self.network.structure.row_sums(stock.arrays["counts"][copy])
        probabilities = stock.arrays["probabilities"][copy].copy()
        return Snapshot(
            self.network, probabilities, sizes, cases, cases if version is None else version
        )

    def _run(self, cases: Cases, owners: Ints, predictions: Floats, scores: Floats) -> None:
        population, (codes, likelihoods) = self._population, cases
        desk, done = population.engine.borrow(), 0
        try:
            while done < len(codes):
                reached = learn_cases(
                    desk.work,
                    desk.search,
                    population.rules,
                    population.stock.copies,
                    self._ledger,
                    codes,
                    likelihoods,
                    owners,
                    predictions,
                    scores,
                    done,
                )
                done = abs(reached)
                if reached < 0:
                    self._attend(owners[done - 1] if len(owners) else 0)
                elif done < len(codes):
                    desk.make_room()
        finally:
            population.engine.give_back(desk)

    def _attend(self, copy: int) -> None:
        """Does for a copy what the kernel stopped for."""
        stock = self._population.stock
        if stock.arrays["streams"]["needs_witness"][copy]:
            self._population.settle([copy])
            stock.take_witness(copy)
        watches, case = stock.arrays["watches"][copy], int(stock.heads["cases"][copy])
        for variable in np.flatnonzero(watches["alarmed"]):
            self.alarm_count += 1
            self._ledger.monitors["alarms"][variable] += 1
            name, since = self.network.variables[variable], int(watches["since"][variable])
            self._alarms.append(Alarm(self.alarm_count, name, case, since, self._key_of(copy)))
        watches["alarmed"] = stock.arrays["streams"]["alarmed"][copy] = False

    def _blank_predictions(self, count: int) -> Floats:
        targets = self._population.rules.targets
        if not len(targets):
            raise InvalidSetting("there is nothing to predict; name variables in `targets`")
        return np.full((count, self.network.structure.cardinalities[targets].sum()), np.nan)

    def _checked_predictions(self, predictions: Floats | None, count: int) -> Floats:
        if predictions is None:
            return NOTHING
        shape = (count, self._blank_predictions(0).shape[1])
        if predictions.shape != shape or predictions.dtype != float or not predictions.flags.carray:
            raise InvalidCase(
                f"`predictions` must be a contiguous array of floats of shape {shape}"
            )
        filled = predictions[~np.isnan(predictions[:, 0])]
        if not np.all((filled >= 0) & (filled <= 1 + 1e-9)):
            raise InvalidCase("each row of `predictions` must hold probabilities, or else NaN")
        return predictions.reshape(-1)

    def _encode(self, cases: CaseInput) -> Cases:
        if isinstance(cases, np.ndarray):
            return checked(Cases(cases), self.network.structure)
        if isinstance(cases, Cases):
            return checked(cases, self.network.structure)
        if not isinstance(cases, list) and isinstance(cases, Mapping):
            cases = [_one_case(cases)]
        return self.network.vocabulary.encode(cases, _warn_of_other_field)

    def _key_of(self, copy: int) -> str | None:
        return None

    def _changed_all(self) -> None:
        """Called when any copy's tables may have changed."""


def _one_case(given: Mapping[str, object]) -> Mapping[str, object]:
    values = [value for field, value in given.items() if not str(field).startswith("_")]
    if values and all(isinstance(value, list | tuple | np.ndarray) for value in values):
        raise InvalidCase(
            "a dict of lists could be columns of cases, or one case's possible states; "
            "pass a data frame, or a list of cases"
        )
    return given


def blank_scores(count: int, only_predict: Flags | None) -> Floats:
    if only_predict is None:
        return np.zeros(count)
    if np.shape(only_predict) != (count,):
        raise InvalidCase(f"`only_predict` needs one flag for each of the {count} cases")
    return np.where(only_predict, np.nan, 0.0)


def _warn_of_other_field(field: str) -> None:
    warnings.warn(f"the field {quote(field)} is not a variable, and is ignored", stacklevel=2)
