"""What every method must do, whatever the machine's speed. How fast is for the benchmarks."""

import math
from time import perf_counter_ns

import numpy as np
import pytest

import ebbnet
from benchmarks.support import hellinger
from ebbnet import Learner, Network, Node
from ebbnet.anytime.attempt import Attempt
from ebbnet.anytime.join_graph import JoinGraph
from ebbnet.anytime.sampling import Sampler
from ebbnet.examples import traffic
from ebbnet.inference.engine import engine_for
from tests.engine.oracles import grid, joint, marginal, random_evidence, random_network

PATIENT_MS = 60_000
LADDERS = [
    "auto",
    "abstraction",
    "join-graph",
    "abstract-iter",
    "abstract-iter:chang-fung,one-split,skew",
    "abstract-iter:keep-dependencies",
]


def climb(network, targets, evidence, method):
    """Every answer on the way, the final one last."""
    answers = []
    final = network.query(
        targets, evidence, method=method, deadline_ms=PATIENT_MS, on_progress=answers.append
    )
    return [*answers, final]


def assert_is_a_distribution(answer):
    for states in answer.marginals.values():
        assert min(states.values()) >= 0
        assert sum(states.values()) == pytest.approx(1)
    assert 0 <= answer.error_estimate <= 1


def patient_attempt(network, targets, evidence, joint=False):
    problem = network.prepare(targets, evidence, joint=joint)._problem
    desk = engine_for(network.structure, network.probabilities).borrow()
    attempt = Attempt(network.structure, problem, desk, perf_counter_ns() + PATIENT_MS * 10**6)
    attempt.plan()
    return attempt


@pytest.mark.parametrize("method", LADDERS)
@pytest.mark.parametrize("seed", range(16))
def test_given_time_every_ladder_ends_at_brute_force(seed, method):
    network = random_network(seed, variables=6, most_states=7, zeros=0.5 * (seed % 2))
    evidence = random_evidence(network, seed, observed=0.2)
    everything = joint(network, evidence)
    if everything.sum() == 0:
        with pytest.raises(ebbnet.ImpossibleEvidence):
            climb(network, None, evidence, method)
        return

    *early, final = climb(network, None, evidence, method)

    assert final.exact
    assert final.log_evidence == pytest.approx(math.log(everything.sum()), abs=1e-10)
    for name, states in final.marginals.items():
        expected = marginal(everything, [network.variables.index(name)])
        assert list(states.values()) == pytest.approx(expected, abs=1e-12)
    for answer in early:
        assert not answer.exact
        assert_is_a_distribution(answer)


@pytest.mark.parametrize("method", [*LADDERS[:-1], "sampling"])
@pytest.mark.parametrize("deadline_ms", [0, 1, 15])
def test_however_short_the_time_the_answer_is_a_distribution_and_honest(method, deadline_ms):
    for network, evidence in ((grid(32), {"X31_31": "s0"}), (traffic(9, 64), {"U9": "s20"})):
        answer = network.query(None, evidence, method=method, deadline_ms=deadline_ms)
        assert not answer.exact
        assert answer.error_estimate > 0
        assert_is_a_distribution(answer)


@pytest.mark.parametrize(
    ("network", "evidence", "method"),
    [
        (traffic(6, 64), {"U6": "s20"}, "abstraction"),
        (traffic(3, 24), {"U3": "s9"}, "abstract-iter"),
    ],
)
def test_later_answers_are_better(network, evidence, method):
    *early, final = climb(network, None, evidence, method)
    errors = [hellinger(answer.marginals, final.marginals) for answer in early]
    assert len(errors) >= 2
    assert errors[-1] < errors[0] / 2


def test_a_join_graph_with_far_larger_clusters_is_far_nearer_the_truth():
    attempt = patient_attempt(grid(18), None, {"X17_17": "s0", "X7_17": "s1"})
    order, exact, errors = attempt.desk.order(), attempt.propagate(attempt.deadline), []
    for bound in (2.0**3, 2.0**9, 2.0**15):
        attempt.desk.replan(attempt.problem, order, bound=bound)
        errors.append(attempt.distance(attempt.propagate(attempt.deadline, rounds=4), exact))
    assert 0 < errors[2] < errors[1] / 2 < errors[0] / 4


def test_an_approximate_answer_does_not_claim_that_impossible_evidence_is_possible():
    """B = A and C = not A, so B = C is impossible; merging A's states hides that."""
    copy, negation = np.eye(2), np.eye(2)[::-1]
    network = Network(
        [
            Node("A", ["0", "1"]),
            Node("B", ["0", "1"], ["A"], copy),
            Node("C", ["0", "1"], ["A"], negation),
        ]
    )
    early = []
    with pytest.raises(ebbnet.ImpossibleEvidence):
        network.query(
            ["A"],
            {"B": "0", "C": "0"},
            method="abstract-iter",
            deadline_ms=PATIENT_MS,
            on_progress=early.append,
        )
    assert [answer.evidence_possible for answer in early] == [None]


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_sampling_converges_on_brute_force(seed, guided):
    network = random_network(seed, variables=8, most_states=5, most_parents=5, zeros=0.2)
    (evidence,) = network.vocabulary.decode(ebbnet.Cases(network.sample(1, seed=seed, missing=0.7)))
    targets = [name for name in network.variables if name not in evidence][:3]
    evidence[targets[0]] = {state: 0.5**k for k, state in enumerate(network.states(targets[0]))}
    attempt = patient_attempt(network, targets, evidence, joint=True)
    sampler = Sampler(attempt)
    if guided:
        JoinGraph(attempt, after_round=sampler.take_guide).start(attempt)

    while sampler._count_effective() < 100_000:
        *_, estimate = sampler.refine(attempt.within(1e-4))

    everything = joint(network, evidence)
    expected = marginal(everything, [network.variables.index(name) for name in targets])
    assert estimate.joint == pytest.approx(expected, abs=0.008)
    first = network.structure.state_starts[network.variables.index(targets[-1])]
    last = expected.sum(axis=tuple(range(len(targets) - 1)))
    assert estimate.marginals[first:][: len(last)] == pytest.approx(last, abs=0.008)
    assert estimate.log_evidence == pytest.approx(math.log(everything.sum()), abs=0.02)
    assert estimate.possible


def test_a_case_too_dear_for_the_budget_is_learned_nearly_as_if_exactly():
    network = grid(12)
    cases = network.sample(60, seed=1, missing=0.93)
    exact, thrifty = Learner(network, ess=5), Learner(network, ess=5, budget=40_000)

    exact_scores, scores = exact.learn(cases), thrifty.learn(cases)

    assert (exact.approximate_cases, thrifty.cases) == (0, 60)
    assert thrifty.approximate_cases > 40
    assert np.abs(scores - exact_scores).mean() < 0.05
    moved = np.abs(exact.snapshot().probabilities - network.probabilities).mean()
    apart = np.abs(exact.snapshot().probabilities - thrifty.snapshot().probabilities).mean()
    assert apart < moved / 10


def test_cases_that_no_memory_could_hold_are_learned_and_replay_to_the_same_bits():
    network = grid(40)
    cases = np.full((4, 1600), -1)
    cases[:, -40:] = network.sample(4, seed=1)[:, -40:]
    whole, pieces = Learner(network, budget=3e6), Learner(network, budget=3e6)

    scores = whole.learn(cases)
    for case in cases:
        pieces.learn(case[None])
        pieces.snapshot().query(deadline_ms=2)

    assert np.isfinite(scores).all()
    assert whole.approximate_cases == 4
    assert np.array_equal(whole.snapshot().probabilities, pieces.snapshot().probabilities)


def test_an_early_estimate_stands_when_exact_inference_overruns(monkeypatch):
    network, early = grid(18), []
    ebbnet.warm_up(network)
    propagate = Attempt.propagate
    monkeypatch.setattr(
        Attempt,
        "propagate",
        lambda self, *a, **k: propagate(self, *a, **k) if self.desk.loopy else None,
    )
    answer = network.query(deadline_ms=PATIENT_MS, on_progress=early.append)
    assert not answer.exact
    assert answer == early[-1]
    assert answer.method != "uniform"


@pytest.mark.parametrize("method", ["abstraction", "abstract-iter:chang-fung"])
def test_very_unlikely_evidence_is_not_taken_for_impossible(method):
    rare, both = [1e-200, 1], np.array([[[1, 0], [0, 1]], [[0, 1], [0, 1]]])
    nodes = [Node(name, ["yes", "no"], table=rare) for name in "AB"]
    network = Network([*nodes, Node("Both", ["yes", "no"], ["A", "B"], both)])
    final = climb(network, ["A"], {"Both": "yes"}, method)[-1]
    assert final.marginals["A"]["yes"] == 1
    assert final.log_evidence == pytest.approx(2 * math.log(1e-200))


def test_a_run_that_overran_makes_the_next_estimate_longer(monkeypatch):
    monkeypatch.setattr("ebbnet.inference.desk.SHORTEST_TIMED_NS", 0)
    network = grid(12)
    attempt = patient_attempt(network, network.variables, {})
    desk = attempt.desk
    desk.store.touch(desk.memory)
    desk.pace.ns = 1e-12
    promised = desk.run_ns()
    log_evidence, _ = desk.run(attempt.problem, deadline=0)
    assert math.isnan(log_evidence)
    assert desk.run_ns() > promised


def test_a_busy_spell_does_not_rule_out_exact_answers_for_good():
    network = grid(12)
    pace = engine_for(network.structure, network.probabilities)._paces.exact
    usual = pace.ns
    pace.ns *= 1e9
    for _ in range(20):
        assert not network.query(deadline_ms=1).exact
    assert usual < pace.ns < 0.5e9 * usual
