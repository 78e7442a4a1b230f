"""The 36 chest-clinic experiments of Olesen, Lauritzen & Jensen (1992), and their figures 3 to 5.

python -m benchmarks.ahugin [--seed N] [--out FOLDER] [--fade-by RULE] [--floor X]

Fading is the paper's by default: every row on every case, and no floor.
"""

import argparse
from itertools import product
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np

import ebbnet
from benchmarks import streams
from ebbnet.examples import chest_clinic

CASES, ACCUMULATED, STEP = 10_000, 1000, 20
OBSERVED = {"O1": chest_clinic().variables, "O2": ("Asia", "Smoker", "Xray", "Dyspnoea")}
PRIORS = {"P1": 10, "P2": 100}
MEMORIES = {"L1": None, "L2": 1000, "L3": 100}

# The chance of `yes`. The paper does not give the tables that it drew its samples from.
CLOSE = {
    "Asia": 0.02,
    "Smoker": 0.45,
    "Tuberculosis": [0.06, 0.015],
    "Cancer": [0.12, 0.015],
    "Bronchitis": [0.55, 0.35],
    "Xray": [0.95, 0.06],
    "Dyspnoea": [[0.85, 0.75], [0.85, 0.12]],
}
FAR = {
    "Asia": 0.1,
    "Smoker": 0.3,
    "Tuberculosis": [0.2, 0.05],
    "Cancer": [0.25, 0.05],
    "Bronchitis": [0.8, 0.15],
    "Xray": [0.8, 0.15],
    "Dyspnoea": [[0.7, 0.5], [0.95, 0.25]],
}


class Entry(NamedTuple):
    variable: str
    index: tuple[int, ...]
    label: str


BRONCHITIS = Entry("Bronchitis", (0, 0), "P(bronchitis | smoker)")
DYSPNOEA = Entry("Dyspnoea", (1, 0, 0), "P(dyspnoea | bronchitis only)")
SMOKER = Entry("Smoker", (0,), "P(smoker)")
# Each figure's entry, and the sample, observation scheme and prior of its three experiments.
FIGURES = {
    3: (BRONCHITIS, ("R1", "O2", "P2")),
    4: (DYSPNOEA, ("R1", "O2", "P2")),
    5: (SMOKER, ("R3", "O2", "P2")),
}


def clinic(chances):
    tables = {name: np.stack([yes, 1 - np.array(yes)], -1) for name, yes in chances.items()}
    return streams.with_tables(chest_clinic(), tables)


def worlds():
    """For each sample, the true network of each `STEP` cases."""
    steps = CASES // STEP
    declining = [chest_clinic(smoking) for smoking in np.linspace(0.5, 0.2, steps)]
    return {"R1": [clinic(CLOSE)] * steps, "R2": [clinic(FAR)] * steps, "R3": declining}


def experiment(cases, ess, mss, **fading):
    """The snapshot after each `STEP` cases, and each case's score."""
    logic = {"Either": {"mode": "fixed"}}
    learner = ebbnet.Learner(chest_clinic(), mode="accumulating", ess=ess, variables=logic)
    snapshots, scores = [], []
    for start in range(0, len(cases), STEP):
        if mss and start == ACCUMULATED:
            learner.configure(mode="fading", mss=mss, **fading)
        scores.extend(learner.learn(cases[start : start + STEP]))
        snapshots.append(learner.snapshot())
    return snapshots, np.array(scores)


def track(entry, networks):
    return np.array([network.table(entry.variable)[entry.index] for network in networks])


def band(entry, snapshots):
    ends = (ebbnet.intervals(snapshot, entry.variable) for snapshot in snapshots)
    return np.array([(low[entry.index], high[entry.index]) for low, high in ends]).T


def report(name, snapshots, networks, excess):
    """Over the second half: each entry's mean error, and how often its interval held the truth."""
    cells, late = [], slice(len(snapshots) // 2, None)
    for entry in (BRONCHITIS, DYSPNOEA, SMOKER):
        truth, (low, high) = track(entry, networks[late]), band(entry, snapshots[late])
        error = track(entry, snapshots[late]) - truth
        held = np.mean((low <= truth) & (truth <= high))
        cells.append(f"{error.mean():+8.3f} ±{error.std():.3f}{held:6.0%}")
    early = np.abs(track(SMOKER, snapshots) - track(SMOKER, networks))[500 // STEP - 1]
    print(*name, f"{excess[CASES // 2 :].mean():8.4f}", *cells, f"{early:9.3f}")


def draw(path, entry, design, runs, networks):
    figure, panels = plt.subplots(1, 3, figsize=(9, 2.4), sharey=True, layout="constrained")
    cases = np.arange(STEP, CASES + 1, STEP)
    for panel, letter, (memory, mss) in zip(panels, "abc", MEMORIES.items(), strict=True):
        snapshots = runs[*design, memory]
        panel.fill_between(cases, *band(entry, snapshots), alpha=0.25, lw=0, label="95% interval")
        panel.plot(cases, track(entry, snapshots), lw=1, label="learned")
        panel.plot(cases, track(entry, networks), "k--", lw=1, label="true")
        title = f"({letter}) {f'MSS {mss}' if mss else 'accumulating'}"
        panel.set(title=title, xlabel="cases", xlim=(0, CASES))
    panels[0].set_ylabel(entry.label, fontsize=8)
    panels[0].legend(fontsize=7, frameon=False)
    figure.savefig(path, dpi=90)


def main(seed, out, **fading):
    print(f"{'':11}{'excess':>9}", *(f"{e.variable:>21}" for e in (BRONCHITIS, DYSPNOEA, SMOKER)))
    print(f"{'':11}{'log loss':>9}", *[f"{'error':>8}{'sd':>7}{'held':>6}"] * 3, "   at 500")
    random, truths, runs = np.random.default_rng(seed), worlds(), {}
    for sample, networks in truths.items():
        complete = streams.drawn(networks, STEP, random, missing=0).cases
        for scheme, observed in OBSERVED.items():
            cases = np.where(np.isin(chest_clinic().variables, observed), complete, -1)
            parts = np.split(cases, len(networks))
            truth = np.concatenate(list(map(streams.log_probabilities, networks, parts)))
            for prior, memory in product(PRIORS, MEMORIES):
                name = (sample, scheme, prior, memory)
                runs[name], scores = experiment(cases, PRIORS[prior], MEMORIES[memory], **fading)
                report(name, runs[name], networks, truth - scores)
    late = runs[*FIGURES[3][1], "L2"][CASES // STEP // 2 :]
    together = np.corrcoef(track(BRONCHITIS, late), track(DYSPNOEA, late))[0, 1]
    print(f"Correlation of the curves in figures 3 (b) and 4 (b): {together:.2f}")
    out.mkdir(parents=True, exist_ok=True)
    for number, (entry, design) in FIGURES.items():
        draw(out / f"ahugin-{number}.png", entry, design, runs, truths[design[0]])
    print(f"Wrote figures 3 to 5 to {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seed", type=int, default=1992)
    parser.add_argument("--out", type=Path, default=Path("docs/figures"))
    parser.add_argument("--fade-by", default="case")
    parser.add_argument("--floor", type=float, default=0.0)
    main(**vars(parser.parse_args()))
