"""Exact queries beside pyAgrum with its engine reused: half the leaves observed, anew each time.

python -m benchmarks.queries [NETWORK...]
"""

import sys

import numpy as np
import pyagrum as gum

import ebbnet
from benchmarks.peer import posteriors
from benchmarks.support import NETWORKS, geometric_mean, half_the_leaves, load, seconds_per_item

SEED = 77
# Past this cost pyAgrum takes minutes and tens of gigabytes, so it is left out.
DEAREST = 1e8


def measure(network, all_targets):
    random, asked = np.random.default_rng(SEED), []
    for evidence in half_the_leaves(network, 300, SEED):
        free = [name for name in network.variables if name not in evidence]
        asked.append((free if all_targets else [str(random.choice(free))], evidence))
    if network.prepare(*asked[0]).cost > DEAREST:
        return None
    engine = gum.LazyPropagation(ebbnet.to_pyagrum(network))
    peer, count = seconds_per_item(lambda query: posteriors(engine, *query), asked)
    # The same queries as the peer got through, since some cost far more than others.
    ours, _ = seconds_per_item(lambda query: network.query(*query), asked[:count], seconds=60)
    return ours, peer


def main(names):
    print("network     targets     ours µs   pyAgrum µs    ratio")
    ratios = []
    for name in names:
        ebbnet.warm_up(load(name))
        for label in ("one", "all"):
            if not (times := measure(load(name), label == "all")):
                continue
            ours, peer = times
            ratios.append(peer / ours)
            print(f"{name:12}{label:7}{ours * 1e6:12.0f}{peer * 1e6:13.0f}{peer / ours:9.1f}")
    print(f"geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or NETWORKS)
