"""Findings of Olesen, Lauritzen & Jensen (1992), which docs/ahugin.md says that we reproduce."""

import numpy as np
import pytest

from benchmarks import ahugin, streams
from ebbnet.examples import chest_clinic


def late_track(sample, entry, mss):
    networks = ahugin.worlds()[sample]
    cases = streams.drawn(networks[::10], 10 * ahugin.STEP, np.random.default_rng(1), 0).cases
    cases[:, ~np.isin(chest_clinic().variables, ahugin.OBSERVED["O2"])] = -1
    snapshots, _ = ahugin.experiment(cases, 100, mss, fade_by="case", floor=0)
    return ahugin.track(entry, snapshots[250:]), ahugin.track(entry, networks[250:])


def test_a_short_memory_comes_to_give_every_bronchitis_dyspnoea():
    assert late_track("R1", ahugin.DYSPNOEA, 100)[0] == pytest.approx(1, abs=0.01)
    assert late_track("R1", ahugin.DYSPNOEA, 1000)[0] == pytest.approx(0.85, abs=0.1)


def test_a_shorter_memory_lags_less_and_fluctuates_more():
    none, long, short = (
        np.subtract(*late_track("R3", ahugin.SMOKER, m)) for m in (None, 1000, 100)
    )
    assert none.mean() > long.mean() > abs(short.mean())
    assert short.std() > 2 * long.std()
