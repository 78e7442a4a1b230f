"""A Bayesian network, and the snapshots that a learner takes of one. Both are immutable."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from ebbnet.arrays import Codes, Floats, read_only
from ebbnet.model.answer import Answer
from ebbnet.model.node import Node
from ebbnet.model.sampling import draw_cases
from ebbnet.model.structure import Structure
from ebbnet.model.tables import flat_experience, flat_tables
from ebbnet.model.vocabulary import Vocabulary

if TYPE_CHECKING:
    from ebbnet.model.levels import Level
    from ebbnet.queries.query import Query


class Network:
    """A discrete Bayesian network.

    >>> rain = Node("Rain", ["yes", "no"], table=[0.2, 0.8])
    >>> wet = Node("Wet", ["yes", "no"], ["Rain"], [[0.9, 0.1], [0.1, 0.9]])
    >>> Network([rain, wet]).parents("Wet")
    ('Rain',)
    """

    # Coarser networks for the same question: see `with_levels`.
    levels: tuple["Level", ...] = ()

    def __init__(self, nodes: Iterable[Node], name: str = "network") -> None:
        nodes = list(nodes)
        self.name = name
        self.structure = Structure(nodes)
        # Kept writeable, because numba compiles anew for read-only arrays. Users get views.
        self._probabilities = flat_tables(nodes, self.structure)
        self._experience = flat_experience(nodes, self.structure)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {len(self.structure)} variables>"

    @property
    def variables(self) -> tuple[str, ...]:
        return self.structure.variables

    @property
    def probabilities(self) -> Floats:
        """Every table's entries, flat, as `Structure` lays them out."""
        return read_only(self._probabilities)

    @property
    def experience(self) -> Floats:
        """Every row's equivalent sample size, flat; NaN where none is known."""
        return read_only(self._experience)

    @property
    def sample_sizes(self) -> Floats:
        """`experience`, with five cases a state for the rows that have none."""
        return np.where(self._experience > 0, self._experience, 5.0 * self.structure.row_widths)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.structure)

    def states(self, variable: str) -> tuple[str, ...]:
        return tuple(self.structure.nodes[self.structure.index(variable)].states)

    def parents(self, variable: str) -> tuple[str, ...]:
        return tuple(self.structure.nodes[self.structure.index(variable)].parents)

    def table(self, variable: str) -> Floats:
        """Probabilities; axes: the parents in order, then the variable."""
        return self.structure.table(self.probabilities, self.structure.index(variable))

    def ess(self, variable: str) -> Floats:
        """Equivalent sample sizes, NaN where none is known; axes: the parents in order."""
        return self.structure.rows(self.experience, self.structure.index(variable))

    def node(self, variable: str) -> Node:
        """Everything about one variable; `Network(map(n.node, n.variables))` copies `n`."""
        ess = self.ess(variable)
        return replace(
            self.structure.nodes[self.structure.index(variable)],
            table=self.table(variable),
            experience=None if np.isnan(ess).all() else ess,
        )

    def query(
        self,
        targets: Iterable[str] | None = None,
        evidence: Mapping[str, object] | None = None,
        *,
        deadline_ms: float | None = None,
        method: str = "auto",
        joint: bool = False,
        credible: float | None = None,
        on_progress: Callable[[Answer], object] | None = None,
    ) -> Answer:
        """The posteriors of `targets`, by default of every unobserved variable.

        Without a deadline the answer is exact. With one it is the best that `method` reaches in
        time, and `on_progress` hears each better one on the way. `joint` adds the targets' joint
        posterior; `credible=0.95` adds intervals from the tables' own uncertainty.
        """
        query = self.prepare(targets, evidence, method=method, joint=joint, credible=credible)
        return query.answer(deadline_ms, on_progress, since=query.created)

    def prepare(
        self,
        targets: Iterable[str] | None = None,
        evidence: Mapping[str, object] | None = None,
        *,
        method: str = "auto",
        joint: bool = False,
        credible: float | None = None,
    ) -> "Query":
        """A checked query, which can tell its cost before it is answered."""
        return _query_type()(self, targets, evidence, method, joint, credible)

    def sample(self, cases: int, *, seed: int | None = None, missing: float = 0.0) -> Codes:
        """Cases drawn at random, as state indices; each value is -1 with probability `missing`."""
        return draw_cases(self.structure, self._probabilities, cases, seed, missing)


@cache
def _query_type() -> type["Query"]:
    # Imported late: numba takes longer to import than most files take to read.
    from ebbnet.queries.query import Query

    return Query


class Snapshot(Network):
    """A network as it stood after `cases` cases. It takes over the two arrays that it is given."""

    def __init__(
        self, start: Network, probabilities: Floats, experience: Floats, cases: int, version: int
    ) -> None:
        self.name = start.name
        self.structure = start.structure
        self.vocabulary = start.vocabulary
        self._probabilities = probabilities
        self._experience = experience
        self._cases = cases
        self._version = version

    @property
    def cases(self) -> int:
        return self._cases

    @property
    def version(self) -> int:
        return self._version
