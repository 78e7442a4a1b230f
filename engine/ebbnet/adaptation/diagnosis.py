"""Says why a table does not learn, and why a case cannot be learned."""

from collections.abc import Iterable

import numpy as np

from ebbnet.arrays import Flags, Floats
from ebbnet.errors import InvalidCase
from ebbnet.model.cases import Cases
from ebbnet.model.network import Snapshot
from ebbnet.model.structure import Structure

# What a zero is taken to be while looking for the one that a case needs.
ALMOST_ZERO = 1e-30


def uninformed_by(structure: Structure, observed: Iterable[str]) -> Flags:
    """For each variable, whether neither it nor any descendant is among those observed."""
    silent = np.ones(len(structure), np.bool_)
    silent[list(map(structure.index, [observed] if isinstance(observed, str) else observed))] = (
        False
    )
    for variable in structure.order[::-1]:
        if not silent[variable]:
            silent[list(structure.parents[variable])] = False
    return silent


def explain(tables: Snapshot, case: Cases) -> str:
    if len(case.codes) != 1:
        raise InvalidCase(f"explain takes one case, not {len(case.codes)}")
    structure, entry = tables.structure, _observed_zero(tables, case.codes[0].tolist())
    needs = "has"
    if entry is None:
        needs, posteriors = "is best explained by", _posteriors_of_zeros(tables, case)
        if posteriors.sum() < 0.5:
            return "the case is possible under these tables"
        entry = int(posteriors.argmax())
    variable = int(np.searchsorted(structure.table_starts, entry, "right")) - 1
    states = np.unravel_index(entry - structure.table_starts[variable], structure.shapes[variable])
    nodes = [structure.nodes[member] for member in (*structure.parents[variable], variable)]
    *given, own = (f"{n.name}={n.states[s]}" for n, s in zip(nodes, states, strict=True))
    return (
        f"the case is impossible: it {needs} {own}{' given ' * bool(given)}{', '.join(given)}, "
        f"which has probability 0; if that only means it has not been seen yet, "
        f"set lift_zeros = true for {nodes[-1].name}"
    )


def _observed_zero(tables: Snapshot, codes: list[int]) -> int | None:
    structure, probabilities = tables.structure, tables.probabilities
    for variable, shape in enumerate(structure.shapes):
        states = [codes[member] for member in (*structure.parents[variable], variable)]
        if min(states) >= 0:
            entry = 0
            for state, count in zip(states, shape, strict=True):
                entry = entry * count + state
            entry += int(structure.table_starts[variable])
            if probabilities[entry] == 0:
                return entry
    return None


def _posteriors_of_zeros(tables: Snapshot, case: Cases) -> Floats:
    """Fractional updating adds each entry's posterior to its count, and so reveals it."""
    from ebbnet.adaptation.learner import Learner

    settings = {"mode": "accumulating", "rule": "fractional", "budget": 1e7}
    probe = Learner(tables, lift_zeros=ALMOST_ZERO, **settings)
    probe.learn(case)
    after = probe.snapshot()
    counts = after.probabilities * after.structure.per_entry(after.experience)
    return np.where(tables.probabilities == 0, counts, 0.0)
