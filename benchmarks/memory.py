"""`mode="auto"` beside the best single maximal sample size, chosen in hindsight.

python -m benchmarks.memory [--seed N] [--seeds N] [NETWORK...]
python -m benchmarks.memory --real FILE:TARGET...

Excess log loss is the mean of log P_true - log P_model, each case scored before it is learned.
"""

import argparse
import csv
import gzip
from functools import partial

import numpy as np

import ebbnet
from benchmarks import streams
from benchmarks.support import load, timed
from ebbnet.proposal import propose

NETWORKS = ("asia", "child", "alarm", "insurance", "hepar2", "win95pts", "hailfinder")
CASES = 40_000
FIXED_MEMORIES = [*({"mss": n} for n in (100, 300, 1000, 3000, 10_000)), {"mode": "accumulating"}]
WORLDS = {
    "abrupt": streams.abrupt,
    "abrupt 30%": partial(streams.abrupt, missing=0.3),
    "gradual": streams.gradual,
    "gradual 30%": partial(streams.gradual, missing=0.3),
    "some gradual": partial(streams.gradual, share=0.2),
    "still": streams.still,
    "still 30%": partial(streams.still, missing=0.3),
}


def excess(network, stream, **settings):
    """The excess log loss, and the seconds that learning took."""
    seconds, scores = timed(ebbnet.Learner(network, **settings).learn, stream.cases)
    return np.mean(stream.truth - scores), seconds


def compare(network, stream):
    """The excess of `auto` and of the best fixed memory; the time of `auto` and of the default."""
    fixed = [excess(network, stream, **settings) for settings in FIXED_MEMORIES]
    auto, seconds = excess(network, stream, mode="auto")
    return auto, min(fixed)[0], seconds, fixed[2][1]


def simulated(names, seeds):
    print("Excess log loss of auto over that of the best MSS (and time over that of fading)")
    print(f"{'':12}", *(f"{world:>13}" for world in WORLDS))
    for name in names:
        network, cells = load(name), []
        ebbnet.warm_up(network)
        for world in WORLDS.values():
            drawn = (world(network, CASES, np.random.default_rng(seed)) for seed in seeds)
            auto, best, slow, fast = np.sum([compare(network, stream) for stream in drawn], axis=0)
            cells.append(f"{auto / best:7.2f} ({slow / fast:3.1f})")
        print(f"{name:12}", *cells, flush=True)


def binned(path, target, bins=5):
    """A tree-augmented network from the first tenth of a gzipped CSV file, and the other cases."""
    with gzip.open(path, "rt") as file:
        rows = list(csv.DictReader(file))
    early = {field: [row[field] for row in rows[: len(rows) // 10]] for field in rows[0]}
    network = propose(early, target, bins, ()).network
    return network, network.vocabulary.encode(rows[len(rows) // 10 :], lambda field: None)


def real(path, target):
    network, cases = binned(path, target)
    print(f"{path}\nmode           log loss: case    target   accuracy   alarms")
    for mode in ("fixed", "accumulating", "fading", "auto"):
        learner = ebbnet.Learner(network, mode=mode, targets=[target])
        learner.learn(cases)
        scores = learner.scores()
        own = scores.targets[target]
        print(
            f"{mode:14}{scores.mean_log_loss:15.3f}{own.mean_log_loss:10.3f}"
            f"{own.accuracy:11.1%}{learner.alarm_count:9}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("networks", nargs="*", default=NETWORKS)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--real", nargs="+", default=[])
    given = parser.parse_args()
    for stream in given.real:
        real(*stream.rsplit(":", 1))
    if not given.real:
        simulated(given.networks, range(given.seed, given.seed + given.seeds))
