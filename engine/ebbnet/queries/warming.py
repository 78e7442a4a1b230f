"""Getting compilation and other first-time costs out of the way before any deadline runs."""

import threading
from time import perf_counter_ns

import numpy as np

from ebbnet.anytime.attempt import Attempt
from ebbnet.anytime.sampling import Sampler
from ebbnet.examples.travel import traffic
from ebbnet.inference.desk import Problem
from ebbnet.inference.engine import engine_for
from ebbnet.model.cases import MISSING, NO_LIKELIHOODS
from ebbnet.model.network import Network
from ebbnet.queries.credible import credible_intervals
from ebbnet.queries.methods import METHODS

# Memory touched ahead of need on each of two desks, in floats: 64 MiB.
MOST_TOUCHED = 2**23
TRIAL_MS = 30

_compiled = threading.Event()


def warm_up(network: Network) -> None:
    """Compiles or loads every kernel, and measures this machine's pace on `network`."""
    from ebbnet.adaptation.learner import Learner

    for level in network.levels:
        warm_up(level.network)
    Learner(network).learn(np.full((1, len(network.variables)), MISSING))
    Learner(traffic(stages=1, states=2), mode="auto").snapshot()
    engine = engine_for(network.structure, network.probabilities)
    desks = [engine.borrow(), engine.borrow()]
    for desk in desks:
        desk.store.touch(min(engine.most_memory, MOST_TOUCHED))
        engine.give_back(desk)
        for method in ("abstraction", "auto"):
            network.query(deadline_ms=TRIAL_MS, method=method)


def compile_methods() -> bool:
    """Runs each method once on a small network. Returns False if that was done before."""
    if _compiled.is_set():
        return False
    network = traffic(stages=2, states=6)
    structure, tables = network.structure, network.probabilities.copy()
    desk = engine_for(structure, tables).borrow()
    nothing = np.full(len(structure), MISSING, np.int32)
    problem = Problem(tables, nothing, NO_LIKELIHOODS, np.array([len(structure) - 1]))
    for name, method in METHODS.items():
        # Compiling takes from the deadline, so only a distant one lets each kernel be reached.
        deadline = perf_counter_ns() + (0 if name == "sampling" else 10**12)
        attempt = Attempt(structure, problem, desk, deadline)
        attempt.plan()
        *_, estimate = method(attempt)
    attempt.deadline += 10**12
    credible_intervals(attempt, estimate, network.sample_sizes, 0.95)
    Sampler(attempt).take_guide()
    _compiled.set()
    return True
