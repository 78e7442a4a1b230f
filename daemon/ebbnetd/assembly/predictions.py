"""A prediction for every case.

The observation that fits worst is the one least likely given the rest: P(x | rest) is P(case) over
P(case without x), so a frozen learner scores each case once with each observation hidden.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ebbnet import KeyedLearner, Learner, Network, Snapshot
from ebbnet.arrays import Flags, Floats
from ebbnet.errors import EbbnetError, InvalidSetting
from ebbnet.model.cases import MISSING, Cases
from ebbnetd.assembly.parts import Step
from ebbnetd.assembly.settings import Predictions
from ebbnetd.learning.learners import Learners
from ebbnetd.protocol.replies import Prediction
from ebbnetd.store.journal import CaseBatch

# Observations are judged by tables that are at most this many cases old.
CASES_A_LOOK = 64


class Predictor:
    def __init__(self, model: str, network: Network, settings: Predictions) -> None:
        self.model, self.network = model, network
        self.least_surprise = settings.surprise
        self.least_chances = thresholds(network, settings)
        self._judge = Learner(network, mode="fixed", alarms=False, score_every=10**6)
        self._judged_by: Snapshot | None = None

    def look(self, learners: Learners, batch: CaseBatch) -> "Look":
        """Keeps the tables from before a batch is learned."""
        engine = learners.engine
        if isinstance(engine, KeyedLearner):
            return Look(self, batch, {key: engine.snapshot(key) for key in set(batch.keys or ())})
        return Look(self, batch, {None: engine.snapshot()})

    def scores(self, tables: Snapshot, cases: Cases) -> Floats:
        if tables is not self._judged_by:
            self._judge.take_tables(tables)
            self._judged_by = tables
        return self._judge.learn(cases)


class Look:
    def __init__(self, predictor: Predictor, batch: CaseBatch, tables: dict[Any, Snapshot]) -> None:
        self._predictor, self._batch, self._tables = predictor, batch, tables

    def predictions(
        self, steps: list[Step], wanted: Flags, scores: Floats, forecasts: Floats, names: list[str]
    ) -> Iterator[Prediction]:
        """`scores` is NaN for a case that has only opened."""
        network, cases = self._predictor.network, self._batch.cases
        columns = [(name, state) for name in names for state in network.states(name)]
        if self._predictor.least_surprise is None:  # then only those that pass need a score
            wanted = wanted & self._passing(scores, forecasts, columns)
        for tables, rows in self._by_key(wanted & np.isnan(scores)):
            scores[rows] = self._predictor.scores(tables, cases._replace(codes=cases.codes[rows]))
        wanted = wanted & self._passing(scores, forecasts, columns)
        worst = dict(pair for some in self._by_key(wanted) for pair in self._worst(*some))
        for row in np.flatnonzero(wanted).tolist():
            step, surprise, chances = steps[row], 0 - float(scores[row]), forecasts[row].tolist()
            targets: dict[str, dict[str, float]] = defaultdict(dict)
            for (name, state), chance in zip(columns, chances, strict=True):
                if chance == chance:
                    targets[name][state] = chance
            outcome = "opened" if step.opens else "learned" if surprise < math.inf else "impossible"
            yield Prediction(
                self._predictor.model,
                step.at,
                outcome,
                dict(targets),
                surprise if surprise < math.inf else None,
                worst.get(row),
                step.id or None,
                step.key or None,
                step.time if step.time == step.time else None,
            )

    def _passing(self, scores: Floats, forecasts: Floats, columns: list[tuple[str, str]]) -> Flags:
        surprise, chances = self._predictor.least_surprise, self._predictor.least_chances
        passing = np.full(len(scores), surprise is None and not chances)
        if surprise is not None:
            passing |= -scores >= surprise
        for place, column in enumerate(columns):
            if column in chances:
                passing |= forecasts[:, place] >= chances[column]
        return passing

    def _by_key(self, wanted: Flags) -> Iterator[tuple[Snapshot, list[int]]]:
        rows: dict[str | None, list[int]] = defaultdict(list)
        for row in np.flatnonzero(wanted).tolist():
            rows[self._batch.keys[row] if self._batch.keys else None].append(row)
        return ((self._tables[key], some) for key, some in rows.items())

    def _worst(self, tables: Snapshot, rows: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
        cases = self._batch.cases
        codes = cases.codes[rows]
        owners, variables = np.nonzero(codes >= 0)
        hidden = codes[owners]
        hidden[np.arange(len(owners)), variables] = MISSING
        scores = self._predictor.scores(tables, cases._replace(codes=np.vstack([codes, hidden])))
        without = np.full(codes.shape, -np.inf)
        without[owners, variables] = scores[len(rows) :]
        for at, variable in enumerate(without.argmax(axis=1).tolist()):
            if (rest := without[at, variable]) > -math.inf:
                node, chance = tables.structure.nodes[variable], math.exp(scores[at] - rest)
                state = node.states[codes[at, variable]]
                yield rows[at], {"variable": node.name, "state": state, "probability": chance}


def thresholds(network: Network, settings: Predictions) -> dict[tuple[str, str], float]:
    """By the names of a variable and a state."""
    vocabulary, found = network.vocabulary, {}
    try:
        for name, states in settings.probability.items():
            node = network.structure.nodes[variable := vocabulary.index(name)]
            for state, least in states.items():
                if (code := vocabulary.code(variable, state, [])) < 0:
                    raise InvalidSetting(f"{name} has no state {state!r}")
                found[node.name, node.states[code]] = least
    except EbbnetError as error:
        raise InvalidSetting(f"in predictions.probability: {error}") from None
    return found
