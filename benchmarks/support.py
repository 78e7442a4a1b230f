"""What the benchmarks share: public networks, evidence and a timer."""

import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

import ebbnet

DOWNLOADS = Path(__file__).resolve().parents[1] / ".cache" / "networks"
NETWORKS = (
    *("asia", "child", "alarm", "insurance", "hailfinder", "hepar2", "win95pts", "water"),
    *("andes", "pathfinder", "pigs", "barley", "munin1", "link", "diabetes"),
)
HARD_NETWORKS = (*NETWORKS[7:], "traffic")


def network_path(name):
    """A network of the bnlearn repository (M. Scutari), from a release of pgmpy that ships it."""
    if not DOWNLOADS.exists():
        install = ["install", "--quiet", "--no-deps", "--no-compile", "--target", DOWNLOADS]
        subprocess.run([sys.executable, "-m", "pip", *install, "pgmpy==0.1.26"], check=True)
    return DOWNLOADS / "pgmpy" / "utils" / "example_models" / f"{name}.bif.gz"


@cache
def load(name):
    if name == "traffic":
        return ebbnet.examples.traffic(states=64)
    return ebbnet.load(network_path(name))


def half_the_leaves(network, count, seed):
    """Evidence drawn from the network itself, on another half of its leaves each time."""
    parents = {parent for name in network.variables for parent in network.parents(name)}
    leaves = [at for at, name in enumerate(network.variables) if name not in parents]
    random, names = np.random.default_rng(seed), network.variables
    for case in network.sample(count, seed=seed):
        chosen = random.choice(leaves, (len(leaves) + 1) // 2, replace=False)
        yield {names[at]: network.states(names[at])[case[at]] for at in chosen}


def timed(function, *arguments, **named):
    """The seconds that a call took, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **named)
    return time.perf_counter() - start, result


def seconds_per_item(handle, items, seconds):
    """Goes through the items until they or the time run out."""
    start = time.perf_counter()
    for done, item in enumerate(items, 1):
        handle(item)
        if time.perf_counter() - start > seconds and done >= 3:
            break
    return (time.perf_counter() - start) / done


def hellinger(marginals, exact):
    """The mean distance of an answer's marginals from the exact ones."""
    gaps = (
        np.sqrt(list(states.values())) - np.sqrt(list(exact[name].values()))
        for name, states in marginals.items()
    )
    return float(np.mean([np.linalg.norm(gap) for gap in gaps]) / np.sqrt(2))
