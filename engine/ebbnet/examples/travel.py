"""The travel models on which Wellman & Liu (1994) tried state-space abstraction.

The paper gives their graphs in outline and none of their numbers, so the tables are ours.
"""

from typing import Literal

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.model.network import Network
from ebbnet.model.node import Node

COMMUTER_PARENTS = {
    "LH": [],  # leaves home
    "GW": ["LH"],  # time going to work
    "AW": ["LH", "GW"],  # arrives at work
    "WL": ["AW"],  # work load
    "FW": ["AW", "WL"],  # finishes work
    "GH": ["FW"],  # time going home
    "AH": ["FW", "GH"],  # arrives home
    "V1": ["LH"],
    "V2": ["GW"],
    "V3": ["GH"],
    "V4": ["AH"],
    "VAL": ["V1", "V2", "V3", "V4"],  # the value of the day
}


def commuter(
    tables: Literal["uniform", "skewed", "deterministic"] = "deterministic",
    states: int = 8,
    seed: int = 0,
) -> Network:
    """A day's itinerary, in the paper's three parameterisations.

    Entries are uniform draws, or such draws to the fourth power; in the third, times of day and
    values are also plain sums of their parents.
    """
    random, nodes = np.random.default_rng(seed), []
    for name, parents in COMMUTER_PARENTS.items():
        shape = (states,) * (len(parents) + 1)
        table = random.random(shape) ** {"uniform": 1, "skewed": 4, "deterministic": 8}[tables]
        if tables == "deterministic" and (len(parents) > 1 or name.startswith("V")):
            table = np.eye(states)[(np.indices(shape[:-1]) + 0.5).mean(axis=0).astype(int)]
        nodes.append(Node(name, _numbered(states), parents, table))
    return Network(nodes, name="commuter")


def traffic(stages: int = 5, states: int = 24, sd: float = 0.05) -> Network:
    """A road in stages. At stage `i` the arrival time `Ti` sets the concentration `Ki` and the
    flow `Qi`; the speed `Ui` is flow over concentration, and sets the next arrival time.

    Each variable spans 0 to 1, and is normal around its formula with the deviation `sd`.
    """
    grid = unit_grid(states)
    first, second = grid[:, None], grid[None, :]
    rush = np.exp(-(((grid - 0.5) / 0.25) ** 2))
    speed = np.minimum(0.45 * (0.1 + second) / (0.1 + first), 1)
    arrival = 0.75 * first + 0.25 * (1 / (0.5 + second) - 2 / 3) * 0.75
    names, nodes = _numbered(states), []
    for i in range(1, stages + 1):
        time = Node(f"T{i}", names, [f"T{i - 1}", f"U{i - 1}"], bell(arrival, grid, sd))
        nodes += [
            Node("T1", names) if i == 1 else time,
            Node(f"K{i}", names, [f"T{i}"], bell(0.2 + 0.6 * rush, grid, sd)),
            Node(f"Q{i}", names, [f"T{i}"], bell(0.35 + 0.25 * rush, grid, sd)),
            Node(f"U{i}", names, [f"K{i}", f"Q{i}"], bell(speed, grid, sd)),
        ]
    return Network(nodes, name="traffic")


def chain(states: int = 64, chance_of_a: float = 0.5, seed: int = 0) -> Network:
    """a -> b -> c, with random tables; `b` has many states, and the others two."""
    random = np.random.default_rng(seed)
    nodes = [
        Node("a", ["true", "false"], table=[chance_of_a, 1 - chance_of_a]),
        Node("b", _numbered(states), ["a"], random.random((2, states))),
        Node("c", ["true", "false"], ["b"], random.dirichlet([1, 1], states)),
    ]
    return Network(nodes, name="chain")


def unit_grid(states: int) -> Floats:
    return (np.arange(states) + 0.5) / states


def bell(means: Floats, grid: Floats, sd: float) -> Floats:
    """For each mean, a normal curve over `grid`."""
    squares = ((grid - means[..., None]) / sd) ** 2
    return np.asarray(np.exp((squares.min(axis=-1, keepdims=True) - squares) / 2))


def _numbered(states: int) -> list[str]:
    return [f"s{k}" for k in range(states)]
