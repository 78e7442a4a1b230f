"""Redraws the experiments of Wellman & Liu (1994), and sets guided abstraction beside theirs.

    python -m benchmarks.abstraction [FOLDER]

The figures go to FOLDER, by default docs/figures.
"""

import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

import ebbnet
from benchmarks.support import half_the_leaves, hellinger, load, timed
from ebbnet.examples import chain, commuter, traffic

PATIENT_MS = 60_000


def rounds(network, targets, evidence, method, deadline_ms=PATIENT_MS):
    """Each answer on the way, with the milliseconds until it came."""
    found, start = [], time.perf_counter()

    def note(answer):
        found.append(((time.perf_counter() - start) * 1000, answer))

    note(network.query(targets, evidence, method=method, deadline_ms=deadline_ms, on_progress=note))
    return found


def relscores(network, evidence, method):
    """Milliseconds and relscore for each round; the times are the median of five runs."""
    ebbnet.warm_up(network)
    exact, runs = (
        network.query(None, evidence),
        [rounds(network, None, evidence, method) for _ in range(5)],
    )
    usual = sorted(runs, key=lambda run: run[-1][0])[2]
    return np.array([(ms, answer.relscore(exact)) for ms, answer in usual]).T


def exact_ms(network, targets, evidence):
    ebbnet.warm_up(network)
    return 1000 * min(timed(network.query, targets, evidence)[0] for _ in range(4))


def time_against_states():
    print("commuter, VAL given LH:")
    for states in (2, 4, 6, 8, 12, 16):
        ms = exact_ms(commuter("uniform", states), ["VAL"], {"LH": "s1"})
        print(f"  {states:2} states {ms:8.3f} ms")


def draw_commuter(axes):
    for tables in ("uniform", "skewed", "deterministic"):
        ms, scores = relscores(commuter(tables), {"LH": "s3"}, "abstract-iter")
        axes.plot(ms, scores, "o-", markersize=3, label=tables)
        print(f"commuter, {tables}: relscore by round {np.round(scores, 3).tolist()}")
    axes.set(title="Commuter model, 8 states", xlabel="ms", ylabel="relscore")


def draw_traffic(axes):
    for sd in (0.02, 0.035, 0.05, 0.1, 0.2):
        ms, scores = relscores(traffic(sd=sd), {"T1": "s8"}, "abstract-iter")
        axes.plot(ms, scores, "o-", markersize=3, label=f"sd {sd}")
        print(
            f"traffic, sd {sd}: relscore {scores[0]:.2f} at first, {scores[9]:.3f} in round 10, "
            f"0.99 in round {np.argmax(scores >= 0.99) + 1}; "
            f"falls {np.sum(np.diff(scores) < 0)} times"
        )
    axes.set(title="Traffic model, 24 states", xlabel="ms", ylabel="relscore", xscale="log")


def draw_policies(axes, chance_of_a):
    for label, variations in (
        ("average", ""),
        ("Chang-Fung", "chang-fung"),
        ("Chang-Fung, skew", "chang-fung,skew"),
    ):
        errors = []
        for seed in range(100):
            found = rounds(chain(64, chance_of_a, seed), ["c"], {}, f"abstract-iter:{variations}")
            chances = np.array([answer.marginals["c"]["true"] for _, answer in found])
            errors.append(100 * np.abs(chances[1:] / chances[-1] - 1))
        means = np.mean(errors, axis=0)
        axes.plot(np.arange(2, 65), means, label=label)
        print(f"chain, P(a) = {chance_of_a}, {label}: {means[[0, 14, 30]].round(2)}% at 2, 16, 32")
    axes.set(title=f"Chain, P(a) = {chance_of_a}", xlabel="round", ylabel="error in P(c), %")


def time_to_relscore():
    for states, observed in product((24, 64), ("T1", "U5")):
        network, evidence = traffic(states=states), {observed: f"s{states // 3}"}
        times = {"exact": exact_ms(network, None, evidence)}
        for method in ("abstract-iter", "abstraction"):
            ms, scores = relscores(network, evidence, method)
            times[method] = ms[np.argmax(scores >= 0.99)]
        print(
            f"relscore 0.99 on {states} states given {observed}:",
            {m: round(float(t), 2) for m, t in times.items()},
        )


def draw_methods(axes, name):
    """Each point is a query of its own, since a method plans for the time that it has."""
    network, deadlines = load(name), (2, 5, 12, 30, 70)
    ebbnet.warm_up(network)
    cases = [(case, network.query(None, case).marginals) for case in half_the_leaves(network, 3, 5)]
    for method in ("auto", "abstraction", "abstract-iter", "join-graph", "sampling"):
        errors = [
            np.mean(
                [
                    hellinger(
                        network.query(None, case, deadline_ms=ms, method=method).marginals, exact
                    )
                    for case, exact in cases
                ]
            )
            for ms in deadlines
        ]
        axes.plot(deadlines, np.maximum(errors, 1e-4), "o-", markersize=3, label=method)
    axes.set(
        title=name, xlabel="deadline, ms", ylabel="mean Hellinger error", xscale="log", yscale="log"
    )
    axes.set_xticks(deadlines, map(str, deadlines))
    axes.xaxis.set_minor_locator(NullLocator())


def save(path, columns, drawings):
    figure = Figure(
        figsize=(4.4 * columns, 3.2 * -(-len(drawings) // columns)), layout="constrained"
    )
    for axes, (draw, *arguments) in zip(
        figure.subplots(-(-len(drawings) // columns), columns).flat, drawings, strict=True
    ):
        draw(axes, *arguments)
        axes.legend(fontsize=8, framealpha=0.7)
    figure.savefig(path, dpi=80)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    time_against_states()
    time_to_relscore()
    paper = [(draw_commuter,), (draw_traffic,), (draw_policies, 0.5), (draw_policies, 0.9)]
    save(folder / "abstract-iter.png", 2, paper)
    hard = ("barley", "diabetes", "traffic", "munin1", "link", "andes")
    save(folder / "methods.png", 3, [(draw_methods, name) for name in hard])


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "docs/figures"))
