"""Streams drawn from a network whose tables change, with each case's true log probability."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import ebbnet


class Stream(NamedTuple):
    cases: np.ndarray
    truth: np.ndarray


def log_probabilities(network, cases):
    return ebbnet.Learner(network, mode="fixed", alarms=False).learn(cases)


def with_tables(network, tables):
    nodes = map(network.node, network.variables)
    return ebbnet.Network(replace(node, table=tables.get(node.name, node.table)) for node in nodes)


def changeable(network):
    """The variables whose tables are not pure logic."""
    return [name for name in network.variables if (network.table(name) % 1 > 0).any()]


def redrawn(table, random, share=1.0):
    """Each row moved by `share` of the way to a random one that has the same zeros."""
    fresh = random.exponential(size=table.shape) * (table > 0)
    return (1 - share) * table + share * fresh / fresh.sum(axis=-1, keepdims=True)


def drawn(networks, each, random, missing):
    """`each` cases from one network after another."""
    parts = [n.sample(each, seed=random.integers(2**32), missing=missing) for n in networks]
    truth = list(map(log_probabilities, networks, parts))
    return Stream(np.concatenate(parts), np.concatenate(truth))


def still(network, count, random, missing=0.0):
    return drawn([network], count, random, missing)


def abrupt(network, count, random, missing=0.0, periods=4, share=0.1):
    """Between one period and the next, a random `share` of the tables is drawn anew."""
    networks, names = [network], changeable(network)
    for _ in range(periods - 1):
        chosen = random.choice(names, max(round(share * len(names)), 1), replace=False)
        tables = {name: redrawn(network.table(name), random) for name in chosen}
        networks.append(with_tables(networks[-1], tables))
    return drawn(networks, count // periods, random, missing)


def gradual(network, count, random, missing=0.0, share=1.0, steps=100):
    """A random `share` of the tables moves in a straight line to new ones."""
    names = changeable(network)
    chosen = random.choice(names, max(round(share * len(names)), 1), replace=False)
    ends = {name: redrawn(network.table(name), random) for name in chosen}
    networks = [
        with_tables(network, {n: (1 - at) * network.table(n) + at * ends[n] for n in ends})
        for at in np.linspace(0, 1, steps)
    ]
    return drawn(networks, count // steps, random, missing)
