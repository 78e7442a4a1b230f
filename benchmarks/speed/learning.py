"""`Learner.learn` beside pyAgrum computing only P(e) and the family posteriors.

python -m benchmarks.speed learning [NETWORK...]

The two take turns on fresh cases, and the round with the median ratio counts.
"""

import numpy as np
import pyagrum as gum

import ebbnet
from benchmarks.peer import family_posteriors
from benchmarks.speed.table import speed, summary
from benchmarks.support import NETWORKS, load, seconds_per_item, timed

ROUNDS, SECONDS, SEED = 3, 0.15, 2028


def lines(*names):
    arrays, dicts = [], []
    for name in names or NETWORKS:
        for missing in (0, 0.3, 0.7):
            rounds, work = list(_rounds(load(name), missing)), f"{name}, {missing:.0%} missing"
            arrays.append(_median(f"Learn {work}", [(array, peer) for array, _, peer in rounds]))
            dicts.append(_median(work, [(single, peer) for _, single, peer in rounds]))
            yield arrays[-1]._replace(at_least=5)
    yield summary("Learn an array", arrays, at_least=200)
    yield summary("Learn one dict a call", dicts, at_least=20)
    worst = min(dicts, key=lambda line: line.ratio)
    yield worst._replace(work=f"Learn one dict a call, at worst: {worst.work}")


def _rounds(network, missing):
    """Seconds a case: ours in an array, ours one dict at a time, and pyAgrum's."""
    learner, trial = ebbnet.Learner(network), network.sample(40, seed=0, missing=missing)
    learner.learn(trial[:20])
    count = int(np.clip(20 * SECONDS / timed(learner.learn, trial[20:])[0], 40, 200_000))
    engine = gum.LazyPropagation(ebbnet.to_pyagrum(network))
    families = [{name, *network.parents(name)} for name in network.variables]
    for number in range(ROUNDS):
        rows = network.sample(2 * count, seed=SEED + number, missing=missing)
        cases = list(network.vocabulary.decode(ebbnet.Cases(rows[count:][:1000])))
        array = timed(learner.learn, rows[:count])[0] / count
        peer = seconds_per_item(lambda c: family_posteriors(engine, families, c), cases, SECONDS)
        single = seconds_per_item(lambda case: learner.learn([case]), cases, SECONDS)
        yield array, single, peer
    assert learner.approximate_cases == 0


def _median(work, times):
    ours, theirs = sorted(times, key=lambda pair: pair[1] / pair[0])[len(times) // 2]
    return speed(work, ours, "pyAgrum", theirs)
