"""How soon and how surely alarms name a changed table, and how often they are false.

python -m benchmarks.alarms changes|false|peers [--mode M] [--missing X] [--hide-inner] [NETWORK...]

changes  One random table changes after 5,000 cases: all its rows, or the rows of one state of a
         parent. Its cost is the mean log loss that it adds to the cases as they are observed.
false    Ten million cases without drift, from uniform starting tables; then with repeats.
peers    The same changes for river's ADWIN and Page-Hinkley, on the true model's log score. Each
         is as sensitive as it can be with one alarm at most in a million cases without drift.
"""

import argparse
import math
from typing import NamedTuple

import numpy as np

import ebbnet
from benchmarks import streams
from benchmarks.support import load

NETWORKS = ("asia", "child", "alarm", "insurance", "hepar2", "win95pts", "hailfinder")
BEFORE, IN_TIME, AFTER = 5000, 2000, 5000
LEAST_COST = 0.05
# A table is large from this many entries on.
LARGE = 100


class Change(NamedTuple):
    variable: str
    large: bool
    cases: np.ndarray


def observer(missing=0.0, hide_inner=False):
    """Draws cases. Inner variables are those with both parents and children."""

    def observe(network, count, random):
        cases = network.sample(count, seed=random.integers(2**32), missing=missing)
        parents = network.structure.parents
        if hide_inner:
            cases[:, [v for v in set().union(*parents) if parents[v]]] = -1
        return cases

    return observe


def cost(network, changed, observe):
    cases = observe(changed, 4000, np.random.default_rng(0))
    scores = [streams.log_probabilities(model, cases) for model in (changed, network)]
    return np.mean(scores[0] - scores[1])


def changes(network, count, seed, observe, most=math.inf):
    """Random changes that cost `LEAST_COST` or more; any that costs over `most` is scaled down."""
    random = np.random.default_rng(seed)
    while count:
        name = random.choice(streams.changeable(network))
        table = network.table(name)
        fresh = streams.redrawn(table, random, random.uniform(0.2, 1))
        if table.ndim > 1 and random.random() < 0.5:
            kept = np.arange(len(table)) != random.integers(len(table))
            fresh[kept] = table[kept]
        while (
            nats := cost(network, changed := streams.with_tables(network, {name: fresh}), observe)
        ) > most:
            fresh = table + (fresh - table) * max(math.sqrt(LEAST_COST * 1.15 / nats), 0.5)
        if nats >= LEAST_COST:
            count -= 1
            parts = ((network, BEFORE), (changed, AFTER))
            cases = [observe(source, size, random) for source, size in parts]
            yield Change(name, table.size >= LARGE, np.concatenate(cases))


def outcome(network, change, mode):
    """The delay of the right alarm, the error of its onset, and how many others were raised."""
    learner = ebbnet.Learner(network, mode=mode)
    learner.learn(change.cases)
    right = [a for a in learner.alarms if a.variable == change.variable and a.case > BEFORE][:1]
    delay, onset = (
        (right[0].case - BEFORE, right[0].since - BEFORE) if right else (math.inf, math.nan)
    )
    return delay, abs(onset), learner.alarm_count - len(right)


def summary(outcomes):
    if not outcomes:
        return f"{'-':>41}"
    delays, onsets, others = np.array(outcomes).T
    onset = np.median(onsets[delays < math.inf]) if delays.min() < math.inf else math.nan
    named = np.mean(delays <= IN_TIME)
    return f"{len(delays):8}{named:8.0%}{np.median(delays):8.0f}{onset:9.0f}{others.sum():8.0f}"


def show_changes(names, given):
    print(f"{'':24}{'small tables':>41}{'large tables':>41}")
    print(f"{'network':12}{'cost':12}" + 2 * " changes   named   delay  ± onset  others")
    for name in names:
        for label, most in (("0.05 up", math.inf), ("0.05-0.07", 0.07)):
            outcomes = {False: [], True: []}
            for change in changes(load(name), given.count, given.seed, given.observe, most):
                outcomes[change.large].append(outcome(load(name), change, given.mode))
            print(f"{name:12}{label:12}" + "".join(map(summary, outcomes.values())), flush=True)


def held(cases, random, chance):
    """Each variable's reading is renewed on its own, with this chance."""
    fresh = np.where(random.random(cases.shape) < chance, np.arange(len(cases))[:, None], 0)
    return np.take_along_axis(cases, np.maximum.accumulate(fresh), axis=0)


def in_turn(cases, devices, times):
    """Devices take turns, and each repeats its case several times."""
    rounds = cases[: len(cases) // devices * devices].reshape(-1, devices, cases.shape[1])
    return rounds.repeat(times, axis=0).reshape(-1, cases.shape[1])


REPEATS = {
    "10 times": lambda cases, random: cases[: len(cases) // 10].repeat(10, axis=0),
    "1 to 200": lambda cases, random: (few := cases[: len(cases) // 100]).repeat(
        random.integers(1, 200, len(few)), axis=0
    ),
    "held": lambda cases, random: held(cases, random, 0.1),
    "5 in turn": lambda cases, random: in_turn(cases[: len(cases) // 10], 5, 10),
}


def false_alarms(network, given, count, arrange=lambda cases, random: cases, piece=100_000):
    """In the first `BEFORE` cases, and after them. Nothing is impossible at the start."""
    start = streams.with_tables(network, dict.fromkeys(network.variables))
    learner, random = ebbnet.Learner(start, mode=given.mode), np.random.default_rng(given.seed)
    for _ in range(count // piece):
        learner.learn(arrange(given.observe(network, piece, random), random))
    early = sum(alarm.case <= BEFORE for alarm in learner.alarms)
    return f"{early} + {learner.alarm_count - early}"


def show_false(names, given):
    print(
        f"Alarms in the first {BEFORE:,} cases + later, of {given.cases:,} (a tenth with repeats)"
    )
    print(*(f"{label:>12}" for label in ("", "independent", *REPEATS)))
    for name in names:
        cells = [false_alarms(load(name), given, given.cases)]
        cells += [
            false_alarms(load(name), given, given.cases // 10, way) for way in REPEATS.values()
        ]
        print(f"{name:12}", *(f"{cell:>12}" for cell in cells), flush=True)


def detections(detector, scores):
    for case, score in enumerate(scores, 1):
        detector.update(score)
        if detector.drift_detected:
            yield case


def tuned(make, low, high, scores):
    """The least strictness, to a few percent, at which the scores raise one alarm at most."""
    for _ in range(6):
        alarms = detections(make(middle := math.sqrt(low * high)), scores)
        low, high = (middle, high) if next(alarms, 0) and next(alarms, 0) else (low, middle)
    return high


def show_peers(names, given):
    from river.drift import ADWIN, PageHinkley

    peers = {
        "ADWIN": (lambda x: ADWIN(delta=math.exp(-x)), 0.5, 50),
        "Page-Hinkley": (lambda x: PageHinkley(delta=0.1, threshold=x), 20, 200),
    }
    print(f"Median delay (share found in {AFTER:,} cases)")
    print(*(f"{label:>14}" for label in ("", "ebbnet", *peers)))
    for name in names:
        network = load(name)
        quiet = streams.still(network, 10**6, np.random.default_rng(given.seed)).truth
        drawn = list(changes(network, given.count, given.seed, observer()))
        columns = [[outcome(network, change, given.mode)[0] for change in drawn]]
        series = [
            streams.log_probabilities(network, change.cases) / quiet.std() for change in drawn
        ]
        for make, low, high in peers.values():
            strictness = tuned(make, low, high, (quiet / quiet.std()).tolist())
            found = [detections(make(strictness), scores.tolist()) for scores in series]
            columns.append([next((c - BEFORE for c in f if c > BEFORE), math.inf) for f in found])
        cells = (f"{np.median(c):7.0f} ({np.isfinite(c).mean():4.0%})" for c in columns)
        print(f"{name:14}", *cells, flush=True)


if __name__ == "__main__":
    shows = {"changes": show_changes, "false": show_false, "peers": show_peers}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=shows)
    parser.add_argument("networks", nargs="*", default=NETWORKS)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--mode", default="fading")
    parser.add_argument("--missing", type=float, default=0.0)
    parser.add_argument("--hide-inner", action="store_true")
    parser.add_argument("--count", type=int, default=60, help="of changes")
    parser.add_argument("--cases", type=int, default=10**7, help="without drift")
    given = parser.parse_intermixed_args()
    given.observe = observer(given.missing, given.hide_inner)
    shows[given.what](given.networks, given)
