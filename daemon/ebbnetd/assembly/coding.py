"""Between parts, whose values go by variable, and the rows of the journal and the learner."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from ebbnet import Network
from ebbnet.model.cases import MISSING, SOFT, Cases
from ebbnet.model.structure import Structure
from ebbnetd.assembly.parts import Part, Step, Values
from ebbnetd.protocol.marks import NO_TIME, TICK, UNMARKED, Mark
from ebbnetd.store.journal import CaseBatch

MARKS = np.dtype([("role", "u1"), ("source", "<u2"), ("time", "<f8"), ("arrival", "<f8")])


def marks_array(marks: Sequence[Mark], arrivals: Any) -> Any:
    array = np.fromiter(((*mark[:3], 0.0) for mark in marks), MARKS, len(marks))
    array["arrival"] = arrivals
    return array


def ticks(count: int, arrival: float, width: int, keyed: bool) -> CaseBatch:
    cases, blank = Cases(np.full((count, width), MISSING, np.int32)), [""] * count
    return CaseBatch(
        cases, blank, blank if keyed else None, marks_array([Mark(TICK)] * count, arrival)
    )


def parts_in(batch: CaseBatch, structure: Structure) -> list[Part]:
    """A value is a state's index or a likelihood. The index past the last state becomes None."""
    codes, likelihoods = batch.cases
    given = codes != MISSING
    pairs = zip(np.nonzero(given)[1].tolist(), codes[given].tolist(), strict=True)
    values: list[Values] = [dict(islice(pairs, count)) for count in given.sum(axis=1).tolist()]
    sizes = structure.cardinalities
    for row, variable in np.argwhere((codes <= SOFT) | (codes == sizes)).tolist():
        start = SOFT - int(codes[row, variable])
        soft = likelihoods[start : start + sizes[variable]].tolist() if start >= 0 else None
        values[row][variable] = soft
    count = len(values)
    marks = [(*UNMARKED[:3], NO_TIME)] * count if batch.marks is None else batch.marks.tolist()
    keys = batch.keys or [""] * count
    return list(map(Part, *zip(*marks, strict=True), values, batch.ids, keys)) if count else []


def cases_of(steps: Sequence[Step], width: int) -> Cases:
    cases, likelihoods = [step.values for step in steps], list[float]()
    values = list(chain.from_iterable(map(dict.values, cases)))
    for at, value in enumerate(values) if list in map(type, values) else ():
        if type(value) is list:
            values[at] = SOFT - len(likelihoods)
            likelihoods += value
    rows = np.repeat(np.arange(len(cases)), list(map(len, cases)))
    codes = np.full((len(cases), width), MISSING, np.int32)
    codes[rows, np.fromiter(chain.from_iterable(cases), np.int64, len(rows))] = values
    return Cases(codes, np.array(likelihoods, np.float64))


def named(step: Step, network: Network) -> dict[str, object]:
    """The case as it could be sent again."""
    (case,) = network.vocabulary.decode(cases_of([step], len(network.variables)))
    return case | ({"_id": step.id} if step.id else {})


def recoded(old: Network, new: Network, values: Values) -> Values:
    """Keeps the values of the variables whose states are the same in both networks."""
    nodes = ((old.structure.nodes[variable], value) for variable, value in values.items())
    return {
        new.structure.index(node.name): value
        for node, value in nodes
        if node.name in new.variables and _meaning(node) == _meaning(new.node(node.name))
    }


def _meaning(node: Any) -> tuple[Any, ...]:
    return tuple(node.states), tuple(node.edges or ())
