"""Answers under a deadline: their error beside pyAgrum's engines, punctuality, and honesty.

    python -m benchmarks.anytime [NETWORK...]

Each network's results are kept in .cache/anytime; the summary covers all that are there.
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np

import ebbnet
from benchmarks.peer import ENGINES, peer_answers
from benchmarks.support import HARD_NETWORKS, half_the_leaves, hellinger, load, timed

DEADLINES_MS = (5, 20, 100)
CASES, SEED = 10, 707
RESULTS = Path(__file__).resolve().parents[1] / ".cache" / "anytime"
# pyAgrum looks at the clock only between iterations, so it gets this much grace.
PEER_GRACE = 1.25


def measure(name):
    """A row for each piece of evidence, each deadline, and one random target or all."""
    network, random, rows = load(name), np.random.default_rng(SEED), []
    cases = list(half_the_leaves(network, CASES, SEED))
    truths = [network.query(None, case).marginals for case in cases]
    asked = [{"all": list(truth), "one": [str(random.choice(list(truth)))]} for truth in truths]
    peers = ask_peers(ebbnet.to_pyagrum(network), cases, asked)
    # A copy has paid for none of the memory that the exact answers took.
    network = ebbnet.Network(map(network.node, network.variables))
    ebbnet.warm_up(network)
    for number, kind, deadline in product(range(CASES), ("one", "all"), DEADLINES_MS):
        targets, truth = asked[number][kind], truths[number]
        seconds, answer = timed(network.query, targets, cases[number], deadline_ms=deadline)
        row = {"kind": kind, "deadline": deadline, "ms": seconds * 1000, "peers": {}}
        row["error"] = hellinger(answer.marginals, truth)
        row["estimate"] = None if answer.exact else answer.error_estimate
        for engine, answers in peers.items():
            found = answers[number, kind if engine == "exact" else deadline]
            error = found and hellinger({target: found[1][target] for target in targets}, truth)
            row["peers"][engine] = found and (found[0], error)
        rows.append(row)
    return rows


def ask_peers(model, cases, asked):
    """The exact engine is told the targets and no deadline; the others the reverse."""
    peers = {}
    for engine in ENGINES:
        keys = list(product(range(CASES), ("one", "all") if engine == "exact" else DEADLINES_MS))
        jobs = [(asked[n].get(key, asked[n]["all"]), cases[n], key) for n, key in keys]
        peers[engine] = dict(zip(keys, peer_answers(engine, model, jobs), strict=True))
    return peers


def best_peer(rows, grace):
    """The least mean error of any engine, helped by the exact one wherever that is in time.

    An engine that is late, or never answers, has the error of a wrong guess: 1.
    """

    def error(row, engine):
        timely = [
            error
            for ms, error in filter(None, (row["peers"][engine], row["peers"]["exact"]))
            if ms <= grace * row["deadline"]
        ]
        return min(timely, default=1.0)

    return min(np.mean([error(row, engine) for row in rows]) for engine in ENGINES)


def summarise(results):
    print("network     targets  deadline      ours   pyAgrum   ratio   its loopy BP, however late")
    for name, rows in results.items():
        for kind in ("one", "all"):
            for deadline in DEADLINES_MS:
                cell = [row for row in rows if (row["kind"], row["deadline"]) == (kind, deadline)]
                ours, peer = np.mean([row["error"] for row in cell]), best_peer(cell, PEER_GRACE)
                loopy = np.mean([row["peers"]["loopy"] or (np.nan, 1) for row in cell], axis=0)
                ratio = "both exact" if max(ours, peer) < 1e-6 else f"{ours / peer:.2f}"
                print(
                    f"{name:12}{kind:8}{deadline:6} ms{ours:10.4f}{peer:10.4f}{ratio:>11}"
                    f"{loopy[1]:10.4f} in {loopy[0]:.0f} ms"
                )
    rows = [row for rows in results.values() for row in rows]
    punctual = [row["ms"] <= row["deadline"] + max(1, row["deadline"] / 10) for row in rows]
    print(f"within the deadline plus 1 ms or 10%: {sum(punctual)} of {len(rows)}")
    pairs = np.array([(row["estimate"], row["error"]) for row in rows if row["estimate"]])
    if len(pairs):
        estimates, errors = pairs.T
        print(
            f"{len(pairs)} approximate answers: the estimate covers "
            f"{np.mean(errors <= estimates):.1%} and is a median "
            f"{np.median(estimates / np.maximum(errors, 1e-16)):.1f} times the error"
        )


def main(names):
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in names:
        (RESULTS / f"{name}.json").write_text(json.dumps(measure(name)))
    summarise({path.stem: json.loads(path.read_text()) for path in sorted(RESULTS.glob("*.json"))})


if __name__ == "__main__":
    main(sys.argv[1:] or HARD_NETWORKS)
