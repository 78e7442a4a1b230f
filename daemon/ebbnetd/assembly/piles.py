"""Noticing that a numeric variable has outgrown its bins."""

from collections.abc import Iterator

import numpy as np

from ebbnet import Network
from ebbnet.arrays import Codes

WINDOW = 1000
SAMPLES = 2000
# A bin that was to hold more than this is the variable's normal state.
MOST_EXPECTED = 0.5
PILED, SPREAD = 0.8, 0.6


class Piles:
    """Looks at each thousand cases, and speaks once until the values have spread out again."""

    def __init__(self, network: Network) -> None:
        nodes = network.structure.nodes
        self._variables = [v for v, node in enumerate(nodes) if node.edges and len(node.states) > 2]
        self._nodes = [nodes[variable] for variable in self._variables]
        self._ends = np.array([[0, len(node.states) - 1] for node in self._nodes]).reshape(-1, 2)
        self._window = np.empty((WINDOW, len(self._nodes)), np.int32)
        self._filled, self._piled = 0, np.zeros(self._ends.shape, np.bool_)
        if self._nodes:
            drawn = network.sample(SAMPLES, seed=0)[:, self._variables]
            self._expected = (drawn[..., None] == self._ends).mean(axis=0)

    def watch(self, codes: Codes) -> Iterator[str]:
        """Gives a warning for each new pile."""
        while self._nodes and len(codes):
            some, codes = codes[: WINDOW - self._filled], codes[WINDOW - self._filled :]
            self._window[self._filled : self._filled + len(some)] = some[:, self._variables]
            self._filled = (self._filled + len(some)) % WINDOW
            if not self._filled:
                yield from self._judge()

    def _judge(self) -> Iterator[str]:
        seen = (self._window >= 0).sum(axis=0)[:, None]
        at_ends = np.stack([(self._window == end).sum(axis=0) for end in self._ends.T], axis=1)
        shares, enough = at_ends / np.maximum(seen, 1), seen >= WINDOW // 20
        new = enough & (shares >= PILED) & (self._expected <= MOST_EXPECTED) & ~self._piled
        self._piled = new | (self._piled & ~(enough & (shares < SPREAD)))
        for at, end in np.argwhere(new).tolist():
            node = self._nodes[at]
            yield (
                f"{shares[at, end]:.0%} of the latest values of {node.name} fall in its "
                f"{'highest' if end else 'lowest'} bin, {node.states[-end]}, which was to hold "
                f"{self._expected[at, end]:.0%}; check the source, or choose new edges"
            )
