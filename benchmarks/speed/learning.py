"""`Learner.learn` beside pyAgrum computing only P(e) and the family posteriors.

python -m benchmarks.learning [NETWORK...]
"""

import sys

import pyagrum as gum

import ebbnet
from benchmarks.peer import family_posteriors
from benchmarks.support import NETWORKS, geometric_mean, load, seconds_per_item, timed

SECONDS = 0.3
SEED = 2027


def measure(network, missing):
    """Seconds a case: ours in an array, ours one dict at a time, and pyAgrum's."""
    learner = ebbnet.Learner(network)
    trial, _ = timed(learner.learn, network.sample(20, seed=0, missing=missing))
    count = min(max(int(20 * SECONDS / trial), 40), 200_000)
    rows = network.sample(count, seed=SEED, missing=missing)
    cases = list(network.vocabulary.decode(ebbnet.Cases(rows[:2000])))
    in_array = timed(learner.learn, rows)[0] / count
    one_by_one, _ = seconds_per_item(lambda case: learner.learn([case]), cases)
    assert learner.approximate_cases == 0

    engine = gum.LazyPropagation(ebbnet.to_pyagrum(network))
    families = [{name, *network.parents(name)} for name in network.variables]
    peer, _ = seconds_per_item(lambda case: family_posteriors(engine, families, case), cases)
    return in_array, one_by_one, peer


def main(names):
    print("network     missing   array µs    dict µs   pyAgrum µs   array ratio   dict ratio")
    ratios = []
    for name in names:
        ebbnet.warm_up(load(name))
        for missing in (0, 0.3, 0.7):
            in_array, one_by_one, peer = measure(load(name), missing)
            ratios.append((peer / in_array, peer / one_by_one))
            print(
                f"{name:12}{missing:6.0%}{in_array * 1e6:12.1f}{one_by_one * 1e6:11.1f}"
                f"{peer * 1e6:13.0f}{ratios[-1][0]:14.0f}{ratios[-1][1]:13.0f}"
            )
    for label, column in zip(("array", "dict"), zip(*ratios, strict=True), strict=True):
        print(f"{label}: geometric mean {geometric_mean(column):.0f}x, least {min(column):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or NETWORKS)
