"""Exact queries beside pyAgrum with its engine reused: half the leaves observed, anew each time.

python -m benchmarks.speed queries [NETWORK...]
"""

import numpy as np

import ebbnet
from benchmarks.peer import exact_seconds
from benchmarks.speed.table import speed, summary
from benchmarks.support import NETWORKS, half_the_leaves, load, timed

SEED, QUERIES, SECONDS = 78, 300, 1.0
# pyAgrum takes minutes on some queries. It is then charged only for this long.
PATIENCE_SECONDS = 15


def lines(*names):
    found = []
    for name in names or NETWORKS:
        ebbnet.warm_up(load(name))
        for label in ("one target", "all"):
            found.append(_measure(f"Query {name}, {label}", load(name), label == "all"))
            yield found[-1]
    yield summary("Query", found, at_least=20)


def _measure(work, network, all_targets):
    random, asked = np.random.default_rng(SEED), []
    for evidence in half_the_leaves(network, QUERIES, SEED):
        free = [name for name in network.variables if name not in evidence]
        asked.append((free if all_targets else [str(random.choice(free))], evidence))
    model = ebbnet.to_pyagrum(network)
    theirs, count, gave_up = exact_seconds(model, asked, SECONDS, PATIENCE_SECONDS)
    # The same queries as the peer got through, since some cost far more than others.
    ours = sum(timed(network.query, *query)[0] for query in asked[:count])
    return speed(work, ours / count, "pyAgrum over" if gave_up else "pyAgrum", theirs / count, 3)
