"""A network that learns from one case after another."""

import threading
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ebbnet.adaptation.dirichlet import LEAST
from ebbnet.adaptation.sequence import learn_cases
from ebbnet.adaptation.settings import Settings
from ebbnet.arrays import Floats
from ebbnet.inference.engine import engine_for
from ebbnet.model.cases import Cases, checked
from ebbnet.model.names import quote
from ebbnet.model.network import Network, Snapshot

# The most work that one pass over one case may take, about a fifth of a second.
BUDGET = 5e8

CaseInput = Cases | NDArray[Any] | Iterable[Mapping[str, object]] | Mapping[str, object]


class Learner:
    """Keeps the tables of `network` true to a stream of cases.

    The settings are those of `TableSettings`; `variables` gives them for single variables.
    """

    def __init__(
        self,
        network: Network,
        *,
        variables: Mapping[str, Mapping[str, Any]] | None = None,
        **settings: Any,
    ) -> None:
        structure = network.structure
        self.network = network
        self.settings = Settings()
        self.cases = 0
        self.approximate_cases = 0
        self._engine = engine_for(structure, network.probabilities)
        self._lock = threading.Lock()
        self._probabilities = network.probabilities.copy()
        ess = np.where(network.experience > 0, network.experience, 5.0 * structure.row_widths)
        self._counts = self._counts_for(ess)
        self.configure(variables=variables, **settings)

    def configure(
        self, *, variables: Mapping[str, Mapping[str, Any]] | None = None, **settings: Any
    ) -> None:
        """Changes settings between two cases. Sample sizes are kept unless `ess` is given."""
        structure, variables = self.network.structure, variables or {}
        with self._lock:
            self.settings = self.settings.changed(structure, settings, variables)
            self._rules = self.settings.rules(structure)
            resized = {structure.index(name) for name in variables if "ess" in variables[name]}
            for variable in range(len(structure)) if "ess" in settings else resized:
                ess = self.settings.of(structure.variables[variable]).ess
                if ess is not None:
                    table = structure.table(self._probabilities, variable)
                    structure.table(self._counts, variable)[:] = _counts(table, ess)

    def learn(self, cases: CaseInput) -> Floats:
        """Learns the cases in order, and returns the log probability that each had beforehand.

        An impossible case (-inf) or an empty one (0) changes nothing and is not counted. An
        unknown state raises before anything is learned.
        """
        codes, likelihoods = self._encode(cases)
        scores, done = np.empty(len(codes)), 0
        with self._lock:
            desk = self._engine.borrow()
            try:
                while done < len(codes):
                    dealt_with, learned, approximate = learn_cases(
                        desk.work,
                        desk.search,
                        self._rules,
                        self._counts,
                        self._probabilities,
                        codes[done:],
                        likelihoods,
                        BUDGET,
                        scores[done:],
                    )
                    self.cases += learned
                    self.approximate_cases += approximate
                    done += dealt_with
                    if done < len(codes):
                        desk.make_room()
            finally:
                self._engine.give_back(desk)
        return scores

    def snapshot(self, version: int | None = None) -> Snapshot:
        """The tables as they stand. Its version is the number of cases, unless one is given."""
        with self._lock:
            ess = self.network.structure.row_sums(self._counts)
            version = self.cases if version is None else version
            return Snapshot(self.network, self._probabilities.copy(), ess, self.cases, version)

    def state(self) -> dict[str, Any]:
        """All that `restore` needs to go on as if never stopped: arrays and plain values."""
        with self._lock:
            return {
                "settings": asdict(self.settings.common),
                "variables": {name: dict(own) for name, own in self.settings.variables.items()},
                "cases": self.cases,
                "approximate_cases": self.approximate_cases,
                "counts": self._counts.copy(),
                "probabilities": self._probabilities.copy(),
            }

    @classmethod
    def restore(cls, network: Network, state: Mapping[str, Any]) -> Self:
        learner = cls(network, variables=state["variables"], **state["settings"])
        learner.cases, learner.approximate_cases = state["cases"], state["approximate_cases"]
        learner._counts[:], learner._probabilities[:] = state["counts"], state["probabilities"]
        return learner

    def _counts_for(self, ess: Floats) -> Floats:
        return _counts(self._probabilities, self.network.structure.per_entry(ess))

    def _encode(self, cases: CaseInput) -> Cases:
        if isinstance(cases, np.ndarray):
            return checked(Cases(cases), self.network.structure)
        if isinstance(cases, Cases):
            return checked(cases, self.network.structure)
        return self.network.vocabulary.encode(
            [cases] if isinstance(cases, Mapping) else cases, _warn_of_other_field
        )


def _counts(probabilities: Floats, ess: Floats | float) -> Floats:
    return np.where(probabilities > 0, np.maximum(probabilities * ess, LEAST), 0.0)


def _warn_of_other_field(field: str) -> None:
    warnings.warn(f"the field {quote(field)} is not a variable, and is ignored", stacklevel=2)
