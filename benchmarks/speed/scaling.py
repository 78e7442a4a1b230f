"""Ten times the cases, keys or variables, beside the usual size: the time, and the peak of memory.

python -m benchmarks.speed scaling

Each job starts from its nodes or its cases, so building the network and planning are counted.
"""

import tracemalloc
from functools import partial

import numpy as np

import ebbnet
from benchmarks.speed.table import Line, slowness
from benchmarks.support import load, timed

AT_MOST, ROUNDS = 12, 3
# The parents of variable `v`. However many variables there are, the treewidth stays the same.
SHAPES = {
    "a ladder": lambda v: range(max(v - 2, 0), v),
    "naive Bayes": lambda v: [0][:v],
    "a hub over a chain": lambda v: sorted({0, v - 1}) if v else [],
}


def lines():
    ebbnet.warm_up(load("alarm"))
    yield from _tenfold("cases", _cases, 50_000)
    yield from _tenfold("keys", _keys, 1000)
    for name, parents in SHAPES.items():
        yield from _tenfold(f"variables in {name}", partial(_variables, parents), 500)


def _tenfold(what, prepare, usual):
    jobs = prepare(10 * usual), prepare(usual)
    large, small = np.min([[timed(job)[0] for job in jobs] for _ in range(ROUNDS)], axis=0)
    work, beside = f"{10 * usual:,} {what}", f"{usual:,}:"
    yield slowness(f"{work}: time", large, beside, small, AT_MOST)
    large, small = map(_megabytes, jobs)
    figures = f"{large:.1f} MB", f"{beside} {small:.1f} MB"
    yield Line(f"{work}: memory", *figures, large / small, at_most=AT_MOST)


def _megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _cases(count):
    cases = load("alarm").sample(count, seed=1, missing=0.3)
    return lambda: ebbnet.Learner(load("alarm")).learn(cases)


def _keys(count):
    cases = load("alarm").sample(20 * count, seed=1, missing=0.3)
    keys = [f"device-{n % count}" for n in range(len(cases))]
    return lambda: ebbnet.KeyedLearner(load("alarm")).learn(cases, keys)


def _variables(parents, count):
    """Learns a thousand cases with 30% missing, and asks for all marginals given ten of them."""
    random, nodes = np.random.default_rng(1), []
    for v in range(count):
        names = [f"v{parent}" for parent in parents(v)]
        table = random.dirichlet(np.ones(3), (3,) * len(names))
        nodes.append(ebbnet.Node(f"v{v}", ["a", "b", "c"], names, table))
    cases = ebbnet.Network(nodes).sample(1000, seed=1, missing=0.3)

    def job():
        learner = ebbnet.Learner(network := ebbnet.Network(nodes))
        learner.learn(cases)
        assert learner.approximate_cases == 0
        for evidence in network.vocabulary.decode(ebbnet.Cases(cases[:10])):
            network.query(evidence=evidence)

    return job
