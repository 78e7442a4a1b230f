import gc
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import ebbnet
from ebbnet import Learner, Network
from ebbnet.examples import chest_clinic, traffic
from ebbnet.queries.methods import METHODS
from tests.engine.oracles import grid, joint, marginal, random_evidence, random_network

PATIENT_MS = 60_000


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"targets": ["Cancr"]}, ebbnet.UnknownVariable, "did you mean Cancer"),
        ({"targets": {"Xray": "yes"}}, ebbnet.InvalidCase, "as `evidence`"),
        ({"targets": 3}, ebbnet.InvalidCase, "list of variables"),
        ({"evidence": {"Xray": "dark"}}, ebbnet.UnknownState, "it has yes, no"),
        ({"evidence": {"Xray": "yes", "Age": 40}}, ebbnet.UnknownVariable, "'Age'"),
        ({"evidence": {"Cancer": "yes", "Either": "no"}}, ebbnet.ImpossibleEvidence, "zero"),
        ({"method": "best"}, ebbnet.InvalidSetting, "there are auto, exact"),
        ({"method": "abstract-iter:fast"}, ebbnet.InvalidSetting, "it has chang-fung"),
        ({"method": "abstraction", "joint": True}, ebbnet.InvalidSetting, "use the method auto"),
        ({"deadline_ms": -1}, ebbnet.InvalidSetting, "deadline_ms"),
        ({"deadline_ms": math.nan}, ebbnet.InvalidSetting, "deadline_ms"),
        ({"credible": 95}, ebbnet.InvalidSetting, "such as 0.95"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(arguments, error, words):
    with pytest.raises(error, match=words):
        chest_clinic().query(**arguments)


def test_no_evidence_has_the_probability_one():
    assert {random_network(seed).query().log_evidence for seed in range(20)} == {0.0}


def test_without_targets_every_unobserved_variable_is_answered():
    answer = chest_clinic().query(evidence={"Xray": "yes", "Smoker": {"yes": 1, "no": 0.5}})
    assert set(answer.marginals) == set(chest_clinic().variables) - {"Xray"}


@pytest.mark.parametrize("method", METHODS)
def test_a_wholly_observed_case_has_only_its_probability(method):
    evidence = dict.fromkeys(chest_clinic().variables, "no")
    answer = chest_clinic().query(None, evidence, method=method, deadline_ms=PATIENT_MS)
    assert answer.marginals == {}
    assert answer.log_evidence == pytest.approx(math.log(joint(chest_clinic(), evidence).sum()))


def test_the_chest_clinic_gives_the_priors_of_lauritzen_and_spiegelhalter():
    yes = {name: states["yes"] for name, states in chest_clinic().query().marginals.items()}
    published = {"Tuberculosis": 0.0104, "Either": 0.0648, "Xray": 0.1103, "Dyspnoea": 0.4360}
    assert {name: yes[name] for name in published} == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize("seed", range(30))
def test_a_joint_posterior_agrees_with_brute_force(seed):
    network = random_network(seed)
    evidence = random_evidence(network, seed)
    axes = np.random.default_rng(seed).permutation(7)[:3].tolist()
    targets = [network.variables[axis] for axis in axes]
    expected = marginal(joint(network, evidence), axes)

    entries = network.query(targets, evidence, joint=True).joint

    assert len(entries) == expected.size
    for entry in entries:
        cell = tuple(network.states(name).index(entry["states"][name]) for name in targets)
        assert entry["probability"] == pytest.approx(expected[cell], abs=1e-12)


def test_a_joint_posterior_of_too_many_entries_is_refused():
    with pytest.raises(ebbnet.TooLarge, match="fewer targets"):
        traffic().query(["T1", "T2", "T3"], joint=True)


def test_the_cost_is_known_and_refused_before_memory_is_allocated():
    network = grid(40)
    assert network.prepare().cost > 2**40
    with pytest.raises(ebbnet.TooLarge, match="give a deadline"):
        network.query()
    with pytest.raises(ebbnet.TooLarge):
        network.query(method="exact", deadline_ms=PATIENT_MS)


def test_barren_variables_cost_nothing():
    network = grid(40)
    assert network.prepare(["X1_1"]).cost < 10_000
    assert network.query(["X1_1"]).exact


def test_exact_inference_that_would_miss_its_deadline_is_refused():
    with pytest.raises(ebbnet.TooLarge, match="allow more time"):
        traffic(states=64).query(method="exact", deadline_ms=0.1)


def test_queries_on_many_threads_give_what_they_give_on_one():
    network = random_network(1, variables=30, most_parents=5)
    cases = [random_evidence(network, seed) for seed in range(100)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda case: network.query(None, case), cases))
    assert together == [network.query(None, case) for case in cases]


def test_nothing_is_compiled_after_warming_up():
    def compiled():
        kernels = [each for each in gc.get_objects() if type(each) is not type and _is_kernel(each)]
        return {kernel.__qualname__: len(kernel.signatures) for kernel in kernels}

    ebbnet.warm_up(chest_clinic())
    before = compiled()
    for network in (Learner(traffic(states=40)).snapshot(), grid(20)):
        for method in METHODS.keys() - {"exact"}:
            evidence = {network.variables[-1]: {"s0": 1, "s1": 0.5}}
            network.query(
                network.variables[-3:-1], evidence, deadline_ms=20, method=method, credible=0.9
            )
    assert compiled() == before
    queried = [n for name, n in before.items() if name.startswith(("cut_within", "add_to_guide"))]
    assert queried == [1, 1]


def _is_kernel(each):
    return issubclass(type(each), Dispatcher) and each.__module__.startswith("ebbnet.")


def test_the_interval_of_a_table_entry_is_that_of_its_beta():
    """Beta(31.5, 58.5), the paper's example, has mean 0.35 and standard deviation 0.05."""
    network = Network([ebbnet.Node("A", ["a", "b"], table=[0.35, 0.65], experience=90)])
    draws = np.random.default_rng(0).beta(31.5, 58.5, 400_000)
    interval = network.query(credible=0.95).intervals["A"]["a"]
    assert interval == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=1e-3)


@pytest.mark.parametrize("seed", range(1, 5))
def test_credible_intervals_agree_with_sampling_the_tables(seed):
    truth = random_network(seed, variables=5, most_states=3, most_parents=2)
    learner = Learner(truth, ess=20, mode="accumulating")
    learner.learn(truth.sample(300, seed=seed, missing=0.2))
    snapshot, random = learner.snapshot(), np.random.default_rng(seed)
    (evidence,) = truth.vocabulary.decode(ebbnet.Cases(truth.sample(1, seed=seed, missing=0.6)))

    answer = snapshot.query(None, evidence, credible=0.9)

    joints = []
    for _ in range(1500):
        gammas = {
            name: random.gamma(snapshot.table(name) * snapshot.ess(name)[..., None])
            for name in truth.variables
        }
        tables = {name: g / g.sum(-1, keepdims=True) for name, g in gammas.items()}
        joints.append(joint(snapshot, evidence, tables))
    for name, intervals in answer.intervals.items():
        drawn = np.array([marginal(each, [truth.variables.index(name)]) for each in joints])
        lows, highs = np.transpose(list(intervals.values()))
        assert ((lows <= drawn) & (drawn <= highs)).mean(axis=0) == pytest.approx(0.9, abs=0.05)
    assert answer.intervals.keys() == answer.marginals.keys()
