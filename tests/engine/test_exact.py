import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ebbnet
from ebbnet import Network, Node
from tests.engine.oracles import joint, marginal, random_evidence, random_network


def assert_agrees_with_brute_force(network, evidence, targets):
    everything = joint(network, evidence)
    if everything.sum() == 0:
        with pytest.raises(ebbnet.ImpossibleEvidence):
            network.query(targets, evidence)
        return
    answer = network.query(targets, evidence)
    assert answer.exact
    assert answer.log_evidence == pytest.approx(math.log(everything.sum()), abs=1e-10)
    assert list(answer.marginals) == list(targets)
    for name in targets:
        expected = marginal(everything, [network.variables.index(name)])
        assert list(answer.marginals[name].values()) == pytest.approx(expected, abs=1e-12)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.3, 0.7]), st.integers(1, 7))
def test_small_networks_agree_with_brute_force(seed, zeros, targets):
    network = random_network(seed, zeros=zeros)
    evidence = random_evidence(network, seed)
    assert_agrees_with_brute_force(network, evidence, network.variables[:targets])


@pytest.mark.parametrize("seed", range(24))
def test_dense_networks_agree_with_brute_force(seed):
    """Large enough for blocks, dropped states and a fresh order all to come into play."""
    variables, most_states = [(6, 12), (9, 5), (17, 2)][seed % 3]
    network = random_network(seed, variables, most_states, most_parents=8, zeros=0.6 * (seed % 2))
    evidence = random_evidence(network, seed, observed=0.05, soft=0.3)
    assert_agrees_with_brute_force(network, evidence, network.variables)


def test_a_long_chain_does_not_underflow():
    step, sensor = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.99, 0.01], [0.95, 0.05]])
    nodes = [Node("H0", ["a", "b"])]
    for t in range(1, 1500):
        nodes.append(Node(f"H{t}", ["a", "b"], [f"H{t - 1}"], step))
        nodes.append(Node(f"O{t}", ["a", "b"], [f"H{t}"], sensor))
    belief, log_evidence = np.array([0.5, 0.5]), 0.0
    for _ in range(1, 1500):
        belief = belief @ step * sensor[:, 1]
        log_evidence += math.log(belief.sum())
        belief /= belief.sum()

    answer = Network(nodes).query(["H1499"], {f"O{t}": "b" for t in range(1, 1500)})

    assert log_evidence < -4000
    assert answer.log_evidence == pytest.approx(log_evidence)
    assert answer.marginals["H1499"]["a"] == pytest.approx(belief[0])


def test_findings_that_pull_far_apart_and_back_do_not_underflow():
    """400 findings favour one class by 1e798, and 401 favour the other."""
    table = [[0.99, 0.01], [0.01, 0.99]]
    nodes = [Node("Class", ["a", "b"])]
    nodes += [Node(f"F{i}", ["a", "b"], ["Class"], table) for i in range(802)]
    evidence = {f"F{i}": "a" if i < 400 else "b" for i in range(801)}

    answer = Network(nodes).query(None, evidence)

    assert answer.marginals["Class"]["b"] == pytest.approx(0.99)
    assert answer.marginals["F801"]["b"] == pytest.approx(0.99 * 0.99 + 0.01 * 0.01)
    assert answer.log_evidence == pytest.approx(400 * math.log(0.99 * 0.01) + math.log(0.5))


@pytest.mark.parametrize("hubs", [1, 2, 3])
def test_many_findings_on_several_hubs_agree_with_a_sum_of_logarithms(hubs):
    """Every product of the findings is far below the least float."""
    random, states = np.random.default_rng(hubs), list("abcdefghijk")
    names = [f"H{n}" for n in range(hubs)]
    tables = random.dirichlet([0.2, 5], (200, *[len(states)] * hubs))
    nodes = [Node(name, states) for name in names]
    nodes += [Node(f"F{n}", ["yes", "no"], names, table) for n, table in enumerate(tables)]
    logs = np.log(tables[..., 0]).sum(axis=0) - hubs * math.log(len(states))
    weights = np.exp(logs - logs.max())

    answer = Network(nodes).query(names, {f"F{n}": "yes" for n in range(200)})

    assert logs.max() < -750
    assert answer.log_evidence == pytest.approx(logs.max() + math.log(weights.sum()))
    last = weights.reshape(-1, len(states)).sum(axis=0) / weights.sum()
    assert list(answer.marginals[names[-1]].values()) == pytest.approx(last, abs=1e-12)
