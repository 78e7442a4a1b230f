"""An abstract network that keeps dependencies which abstraction would drop (Chang & Fung 1991).

Given only a parent's superstate, a node still depends on that parent's parents, since they say
which of the joined states is likely. Here each node is linked to them. The tables grow steeply,
which is why Wellman & Liu leave the links out; this is for small networks and for comparison.
"""

import math
from time import perf_counter_ns

import numpy as np

from ebbnet.anytime.abstract_network import AbstractNetwork
from ebbnet.anytime.attempt import Attempt, checked, impossible
from ebbnet.arrays import Flags, Floats
from ebbnet.errors import TooLarge
from ebbnet.inference.engine import Engine
from ebbnet.inference.meter import NO_DEADLINE
from ebbnet.model.node import Node
from ebbnet.model.structure import Structure

MOST_ENTRIES, MOST_AXES = 5_000_000, 24


class DependentNetwork(AbstractNetwork):
    def __init__(self, attempt: Attempt, spreads: bool) -> None:
        super().__init__(attempt, spreads)
        structure = attempt.structure
        self._parents = {v: list(structure.parents[v]) for v in self.relevant.tolist()}
        self._linked = {
            v: list(dict.fromkeys(parents + [g for p in parents for g in self._parents[p]]))
            for v, parents in self._parents.items()
        }
        families = [structure.cardinalities[[*linked, v]] for v, linked in self._linked.items()]
        if (
            max(map(len, families)) > MOST_AXES
            or sum(np.prod(f, dtype=float) for f in families) > MOST_ENTRIES
        ):
            raise TooLarge(
                f"keeping dependencies would take over {MOST_ENTRIES:,} table entries; "
                "leave out keep-dependencies"
            )
        self._last_ns = 0

    def plan(self, starts: Flags) -> None:
        self._number_groups(starts)

    def run_ns(self) -> float:
        """A round cannot be interrupted, so this errs high."""
        return 6.0 * self._last_ns

    def evaluate(self, weights: Floats, deadline: int, sweep: bool = False) -> float:
        began, structure = perf_counter_ns(), self._attempt.structure
        joins = self._per_variable(np.ones(len(weights)))
        means = self._per_variable(self._shares(weights))
        tables = {v: self._fine_table(v) for v in self._parents}
        # For each variable: given its parents' superstates and its own, how likely each state is.
        within = {}
        for v, table in tables.items():
            for axis, parent in enumerate(self._parents[v]):
                table = np.moveaxis(np.tensordot(table, means[parent], (axis, 0)), -1, axis)
            joint = table[..., None] * joins[v]
            sums = joint.sum(axis=-2, keepdims=True)
            within[v] = np.where(sums > 0, joint / np.where(sums > 0, sums, 1), means[v])
        abstract = {v: self._abstract_table(v, tables[v] @ joins[v], within) for v in tables}
        nodes = [
            Node(str(v), list(map(str, range(table.shape[-1]))), list(map(str, self._linked[v])))
            for v, table in abstract.items()
        ]
        flat = np.concatenate([table.ravel() for table in abstract.values()])
        engine = Engine(Structure(nodes), flat)
        desk, everything = engine.borrow(), np.arange(len(nodes))
        problem = self._problem._replace(probabilities=flat, targets=everything)
        if not desk.plan(problem, 0.0, NO_DEADLINE):
            raise impossible()
        if desk.run_ns() == math.inf:
            return math.nan
        log_evidence, marginals = desk.run(problem, deadline)
        self._marginals = np.zeros(int(structure.cardinalities.sum()))
        places = desk.first_states[self.owners] + self._groups
        self._marginals[self._bases + self._groups] = marginals[places]
        self._last_ns = perf_counter_ns() - began
        return checked(log_evidence)

    def _per_variable(self, values: Floats) -> dict[int, Floats]:
        """For each variable a matrix, states by superstates, with `values` where they meet."""
        matrices = {}
        for v, first, size in zip(self._parents, self.firsts, self.sizes, strict=True):
            own = slice(first, first + size)
            matrix = np.zeros((self._attempt.structure.cardinalities[v], self._groups[own][-1] + 1))
            matrix[(self.slots - self._bases)[own], self._groups[own]] = values[own]
            matrices[v] = matrix
        return matrices

    def _fine_table(self, v: int) -> Floats:
        problem = self._attempt.problem
        table = self._attempt.structure.table(problem.probabilities, v)
        start = self._attempt.desk.work.variables[v]["likelihood"]
        return table if start < 0 else table * problem.likelihoods[start:][: table.shape[-1]]

    def _abstract_table(self, v: int, joined: Floats, within: dict[int, Floats]) -> Floats:
        """Axes for superstates are numbered first, then those for the parents' own states."""
        axis = {member: number for number, member in enumerate([*self._linked[v], v])}
        fine = {parent: len(axis) + number for number, parent in enumerate(self._parents[v])}
        operands: list[Floats | list[int]] = [joined, [*fine.values(), axis[v]]]
        for parent in self._parents[v]:
            above = [axis[grandparent] for grandparent in self._parents[parent]]
            operands += [within[parent], [*above, fine[parent], axis[parent]]]
        return np.asarray(np.einsum(*operands, list(axis.values()), optimize=True))  # type: ignore[arg-type]
