"""Abstract-Iter round by round, beside the paper's procedure done the slow way."""

import numpy as np
import pytest

from ebbnet import Answer, Network, Node
from ebbnet.examples import chain
from tests.engine.oracles import joint, marginal, random_network
from tests.engine.test_anytime import climb


def abstract_table(network, name, superstates, weights):
    """Sums over the variable's own states, and averages over its parents'."""
    parents, table = network.parents(name), network.table(name)
    shape = [len(superstates[member]) for member in (*parents, name)]
    result = np.zeros(shape)
    for cell in np.ndindex(*shape):
        ranges = [superstates[m][i] for m, i in zip((*parents, name), cell, strict=True)]
        block = table[np.ix_(*ranges)].sum(axis=-1)
        for parent, states in zip(parents, ranges, strict=False):
            block = np.average(block, axis=0, weights=weights[parent][states])
        result[cell] = block
    return result


def papers_rounds(network, evidence, chang_fung, one_split):
    names = network.variables
    superstates = {name: [list(range(len(network.states(name))))] for name in names}
    superstates |= {name: [[network.states(name).index(s)]] for name, s in evidence.items()}
    means = {n: network.table(n).reshape(-1, len(network.states(n))).mean(axis=0) for n in names}
    weights = means if chang_fung else {name: np.ones_like(means[name]) for name in names}
    while True:
        tables = {name: abstract_table(network, name, superstates, weights) for name in names}
        everything = joint(network, {}, tables)
        chances = {name: marginal(everything, [axis]) for axis, name in enumerate(names)}
        yield {
            name: [
                c / len(g) for g, c in zip(superstates[name], chances[name], strict=True) for _ in g
            ]
            for name in names
            if name not in evidence
        }
        candidates = [
            max((chances[name][at], name, at) for at, g in enumerate(groups) if len(g) > 1)
            for name, groups in superstates.items()
            if max(map(len, groups)) > 1
        ]
        if not candidates:
            return
        # The first round's superstates all have probability 1; the first in the file goes first.
        likeliest = max(candidates, key=lambda candidate: round(candidate[0], 12))
        for _, name, at in [likeliest] if one_split else candidates:
            i, *_, j = superstates[name][at]
            k = (i + j - 1) // 2
            superstates[name][at : at + 1] = [list(range(i, k + 1)), list(range(k + 1, j + 1))]


@pytest.mark.parametrize("variations", ["", "chang-fung", "one-split"])
@pytest.mark.parametrize("seed", range(1, 5))
def test_each_round_is_the_papers(seed, variations):
    network = random_network(seed, variables=5, most_states=9, most_parents=2)
    evidence = {network.variables[0]: "s1"}
    expected = list(
        papers_rounds(network, evidence, variations == "chang-fung", variations == "one-split")
    )

    answers = climb(network, None, evidence, f"abstract-iter:{variations}")

    assert len(answers) == len(expected)
    for answer, marginals in zip(answers, expected, strict=True):
        for name, states in answer.marginals.items():
            assert list(states.values()) == pytest.approx(marginals[name], abs=1e-12)


@pytest.mark.parametrize(
    ("chance_of_a", "variations", "stays_true"),
    [
        (0.5, "", False),
        (0.5, "chang-fung", True),
        (0.9, "chang-fung", False),
        (0.9, "keep-dependencies", True),
    ],
)
def test_which_variations_keep_the_chains_end_true(chance_of_a, variations, stays_true):
    """The paper: Chang & Fung's weights are exact when `a` is even, and the links always are."""
    network = chain(16, chance_of_a)
    truth = marginal(joint(network, {}), [2])[0]
    _, *rounds = climb(network, ["c"], {}, f"abstract-iter:{variations}")
    errors = [abs(answer.marginals["c"]["true"] - truth) for answer in rounds]
    assert (max(errors) < 1e-12) == stays_true


def test_skew_passes_over_a_superstate_whose_states_are_alike():
    network = Network([Node("A", list("abcd"), table=[0.3, 0.3, 0.1, 0.3])])
    by_chance, by_skew = (
        list(climb(network, None, {}, method)[2].marginals["A"].values())
        for method in ("abstract-iter", "abstract-iter:skew")
    )
    assert by_chance == pytest.approx([0.3, 0.3, 0.2, 0.2])
    assert by_skew == pytest.approx([0.3, 0.3, 0.1, 0.3])


def test_relscore_compares_log_scores_over_the_uncertain_targets():
    def answer(a, b):
        marginals = {"A": dict(zip("xy", a, strict=True)), "B": dict(zip("xy", b, strict=True))}
        return Answer(marginals, False, "exact", 0, 0)

    exact = answer([0.25, 0.75], [1, 0])
    entropy_in_bits = 0.8112781
    assert answer([0.5, 0.5], [0.5, 0.5]).relscore(exact) == pytest.approx(entropy_in_bits)
    assert answer([0, 1], [1, 0]).relscore(exact) == 0
    assert exact.relscore(exact) == 1
