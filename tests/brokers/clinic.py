"""The model that the end-to-end tests serve, and what it should come to."""

import numpy as np

import ebbnet
from ebbnet.examples import chest_clinic

CLINIC = chest_clinic()


def patients(count, seed=0, smoking=0.2):
    """Cases by name, with values missing but never all of them."""
    codes = chest_clinic(smoking).sample(count, seed=seed, missing=0.3)
    codes[(codes < 0).all(axis=1), 0] = 1
    return list(CLINIC.vocabulary.decode(ebbnet.Cases(codes)))


def learned_offline(cases, changes=None):
    """`changes` gives new settings by the number of cases that come before them."""
    learner, done = ebbnet.Learner(CLINIC), 0
    for count, settings in (changes or {}).items():
        learner.learn(cases[done:count])
        learner.configure(**settings)
        done = count
    learner.learn(cases[done:])
    return learner.snapshot()


async def assert_serves(client, expected, **key):
    """The model has the expected tables and sample sizes, bit for bit."""
    for variable in expected.variables:
        served = await client.control("table", variable=variable, **key)
        assert served.cases == expected.cases
        np.testing.assert_array_equal(served.table, expected.table(variable))
        np.testing.assert_array_equal(served.ess, expected.ess(variable))
