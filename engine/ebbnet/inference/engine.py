"""The workspaces of one structure, which all its snapshots and learners share."""

from weakref import WeakKeyDictionary

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.inference.desk import Desk, Pace, Paces
from ebbnet.inference.entries import find_usual_order
from ebbnet.inference.memory import Memory
from ebbnet.inference.workspace import copy_workspace, new_workspace
from ebbnet.model.cases import MISSING, NO_LIKELIHOODS
from ebbnet.model.structure import Structure

MOST_IDLE = 4


class Engine:
    """Lends out desks. Those that a burst of queries needed are let go afterwards."""

    def __init__(self, structure: Structure, probabilities: Floats) -> None:
        self._blank = new_workspace(structure, probabilities)
        self._paces = Paces(exact=Pace(0.8), loopy=Pace(1.0))
        self._idle: list[Desk] = []
        desk = self.borrow()
        nothing = np.full(len(structure), MISSING, np.int32)
        find_usual_order(desk.work, desk.search, nothing, NO_LIKELIHOODS)
        self.most_memory = float(desk.work.tally[0]["memory"])
        self.give_back(desk)

    def borrow(self) -> Desk:
        try:
            return self._idle.pop()
        except IndexError:
            return Desk(copy_workspace(self._blank), self._paces, Memory())

    def give_back(self, desk: Desk) -> None:
        if len(self._idle) < MOST_IDLE:
            self._idle.append(desk)


_engines: WeakKeyDictionary[Structure, Engine] = WeakKeyDictionary()


def engine_for(structure: Structure, probabilities: Floats) -> Engine:
    """`probabilities` only hint at which tables have zeros, so any version's will do."""
    engine = _engines.get(structure)
    if engine is None:
        engine = _engines[structure] = Engine(structure, probabilities)
    return engine
