"""What many keys, the monitors and `auto` cost, on alarm with 30% of values missing.

python -m benchmarks.keys [KEYS]
"""

import resource
import sys

import numpy as np

import ebbnet
from benchmarks.support import load, timed

BATCH, CASES = 1000, 200_000
VARIANTS = {
    "defaults": {},
    "no alarms, baseline or Z": {"alarms": False, "score_every": 10**9},
    "baseline and Z on every case": {"score_every": 1},
    "one target": {"targets": ["HR"]},
    "auto": {"mode": "auto"},
}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def keyed_microseconds(network, cases, count):
    """A case takes this long once every key exists."""
    learner, names = ebbnet.KeyedLearner(network), [f"device-{n}" for n in range(count)]
    keys = [names[n] for n in np.random.default_rng(0).integers(count, size=len(cases))]
    for _ in range(2):
        batches = (slice(at, at + BATCH) for at in range(0, len(cases), BATCH))
        seconds = sum(timed(learner.learn, cases[batch], keys[batch])[0] for batch in batches)
    return learner, seconds / len(cases) * 1e6


def main(count=10_000):
    network = load("alarm")
    ebbnet.warm_up(network)
    cases = network.sample(CASES, seed=2027, missing=0.3)
    for label, settings in VARIANTS.items():
        seconds, _ = timed(ebbnet.Learner(network, **settings).learn, cases)
        print(f"{label:30}{seconds / CASES * 1e6:6.1f} µs a case")
    _, one = keyed_microseconds(network, cases, 1)
    before = peak_megabytes()
    learner, many = keyed_microseconds(network, cases, count)
    print(f"1 key {one:.1f} µs, {count:,} keys {many:.1f} µs: {one / many:.2f} of the speed")
    print(f"peak memory {before:.0f} MB before, {peak_megabytes():.0f} MB with the keys", end=", ")
    seconds, _kept = timed(lambda: (learner.view(), learner.state()))
    print(f"{peak_megabytes():.0f} MB with a view and a state too, taken in {seconds:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
