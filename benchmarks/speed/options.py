"""What mode `auto`, the monitors and many keys cost, on alarm with 30% of values missing.

python -m benchmarks.speed options
"""

import numpy as np

import ebbnet
from benchmarks.speed.table import slowness, speed
from benchmarks.support import load, timed

CASES, BATCH, KEYS = 200_000, 1000, 10_000
VARIANTS = {
    "in mode auto": ({"mode": "auto"}, 3),
    "with one target": ({"targets": ["HR"]}, None),
    "with the dear scores on every case": ({"score_every": 1}, None),
    "without alarms or dear scores": ({"alarms": False, "score_every": 10**9}, None),
}


def lines():
    network = load("alarm")
    ebbnet.warm_up(network)
    cases = network.sample(CASES, seed=2028, missing=0.3)
    for label, (settings, at_most) in VARIANTS.items():
        learners = ebbnet.Learner(network, **settings), ebbnet.Learner(network)
        ours, usual = _in_turn([lambda some, one=one: one.learn(cases[some]) for one in learners])
        yield slowness(f"Learn alarm {label}", ours, "defaults", usual, at_most)
    many, one = _in_turn([_keyed(network, cases, count) for count in (KEYS, 1)])
    yield speed(f"Learn alarm with {KEYS:,} keys", many, "one key", one, 0.5)


def _keyed(network, cases, count):
    """Every key exists beforehand."""
    learner, names = ebbnet.KeyedLearner(network), [f"device-{n}" for n in range(count)]
    keys = [names[n] for n in np.random.default_rng(0).integers(count, size=CASES)]
    learner.learn(cases, keys)
    return lambda some: learner.learn(cases[some], keys[some])


def _in_turn(learners):
    """Seconds a case for each, taken batch by batch so that a busy spell slows all alike."""
    batches = [slice(at, at + BATCH) for at in range(0, CASES, BATCH)]
    return np.sum([[timed(learn, some)[0] for learn in learners] for some in batches], 0) / CASES
