"""What the tests of learners share."""

import json

import numpy as np

from ebbnet.examples import chest_clinic


def changing_stream(each, missing=0.0, seed=0):
    """The chest clinic, in which nine in ten come to smoke after `each` cases."""
    before = chest_clinic().sample(each, seed=seed, missing=missing)
    after = chest_clinic(smoking=0.9).sample(each, seed=seed + 1000, missing=missing)
    return np.concatenate([before, after])


def stored(state):
    """A state as it comes back from a store that knows only JSON and arrays of numbers."""
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    assert all(array.dtype.kind in "biuf" for array in arrays.values())
    return json.loads(json.dumps({n: v for n, v in state.items() if n not in arrays})) | arrays


def assert_same_tables(one, other):
    assert np.array_equal(one.probabilities, other.probabilities)
    assert np.array_equal(one.experience, other.experience)
    assert one.cases == other.cases
