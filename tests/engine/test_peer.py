"""Exact inference on public networks, beside pyAgrum."""

import math

import pyagrum as gum
import pytest

import ebbnet
from tests.shared_data import NETWORKS, shared


@pytest.mark.parametrize("name", NETWORKS)
def test_posteriors_and_evidence_agree_with_pyagrum(name):
    network = ebbnet.load(shared(f"networks/{name}.bif.gz"))
    engine = gum.LazyPropagation(ebbnet.to_pyagrum(network))
    for case in network.vocabulary.decode(ebbnet.Cases(network.sample(2, seed=3, missing=0.7))):
        hidden = next(variable for variable in network.variables if variable not in case)
        weights = [1 / (k + 1) for k in range(len(network.states(hidden)))]
        engine.setEvidence({**case, hidden: weights})
        soft = dict(zip(network.states(hidden), weights, strict=True))

        answer = network.query(None, {**case, hidden: soft})

        for variable, states in answer.marginals.items():
            expected = engine.posterior(variable).tolist()
            assert list(states.values()) == pytest.approx(expected, abs=1e-9), variable
        assert answer.log_evidence == pytest.approx(math.log(engine.evidenceProbability()))
