import copy
import json
import math

import numpy as np
import pytest

import ebbnet
from ebbnet import Learner, Network, Node
from ebbnet.examples import chest_clinic
from tests.engine.oracles import learn_slowly, random_evidence, random_network
from tests.shared_data import shared


def counts_of(snapshot, name):
    return snapshot.table(name) * snapshot.ess(name)[..., None]


def learn_one_row(counts, weights, **settings):
    """Learns one case that gives the first row of X exactly these weights."""
    counts, weights = np.array(counts), np.array(weights)
    states, mean = [f"x{k}" for k in range(len(counts))], counts / counts.sum()
    ratios = np.divide(weights, mean, out=np.zeros_like(mean), where=mean > 0)
    likelihood = np.array([ratios, np.full_like(mean, max(1 - weights.sum(), 0))])
    likelihood /= likelihood.max()
    network = Network(
        [
            Node("Parent", ["this", "other"]),
            Node("X", states, ["Parent"], [mean, mean], counts.sum()),
            Node(
                "Sign", ["on", "off"], ["Parent", "X"], np.stack([likelihood, 1 - likelihood], -1)
            ),
        ]
    )
    learner = Learner(network, **settings)
    learner.learn([{"Sign": "on"}])
    return counts_of(learner.snapshot(), "X")[0]


def test_rows_match_the_vectors_worked_in_exact_fractions():
    for vector in json.loads(shared("update-vectors.json").read_text()):
        fading = {"mss": vector["mss"], "fade_by": vector["fade_by"]}
        settings = fading if vector["mss"] else {"mode": "accumulating"}
        learned = learn_one_row(vector["counts"], vector["weights"], **settings)
        assert learned == pytest.approx(vector["expected"], rel=1e-13), vector["what"]


@pytest.mark.parametrize("rule", ["dirichlet", "fractional"])
@pytest.mark.parametrize("fade_by", ["information", "visit", "case"])
@pytest.mark.parametrize("seed", range(1, 7))
def test_a_stream_is_learned_as_the_textbook_formulas_say(seed, fade_by, rule):
    network = random_network(seed, variables=5, most_states=3, zeros=0.3 * (seed % 2))
    cases = [random_evidence(network, 100 * seed + n, observed=0.5) for n in range(20)]
    expected, expected_scores = learn_slowly(network, cases, 4, 12, fade_by, rule)

    learner = Learner(network, ess=4, mss=12, fade_by=fade_by, rule=rule)
    scores = learner.learn(cases)

    assert scores == pytest.approx(expected_scores, abs=1e-9)
    for name in network.variables:
        assert counts_of(learner.snapshot(), name) == pytest.approx(expected[name], rel=1e-8)


def test_complete_cases_accumulate_to_plain_counts():
    network = chest_clinic()
    cases = network.sample(5000, seed=1)
    learner = Learner(network, mode="accumulating", ess=10)
    learner.learn(cases)

    smoker, cancer = (cases[:, network.variables.index(name)] for name in ("Smoker", "Cancer"))
    seen = np.bincount(2 * smoker + cancer).reshape(2, 2)
    assert counts_of(learner.snapshot(), "Cancer") == pytest.approx(
        10 * network.table("Cancer") + seen
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_split_into_batches_and_any_restart_give_the_same_bits(seed):
    network = random_network(seed, variables=25, most_parents=5, zeros=0.3)
    cases = network.sample(300, seed=seed, missing=0.6)
    whole = Learner(network)
    scores = whole.learn(cases)

    pieces, piece_scores = Learner(network), []
    for batch in np.split(cases, np.sort(np.random.default_rng(seed).integers(0, 300, 20))):
        piece_scores.extend(pieces.learn(batch))
        pieces.snapshot().query()
        pieces = Learner.restore(network, pieces.state())

    assert np.array_equal(scores, piece_scores)
    assert np.array_equal(whole.snapshot().probabilities, pieces.snapshot().probabilities)
    assert np.array_equal(whole.snapshot().experience, pieces.snapshot().experience)


def test_impossible_and_empty_cases_change_nothing():
    learner = Learner(chest_clinic(), fade_by="case")
    before = learner.snapshot()

    scores = learner.learn([{"Cancer": "yes", "Either": "no"}, {}, {"Xray": None}])

    assert scores.tolist() == [-math.inf, 0, 0]
    assert learner.snapshot().cases == 0
    assert np.array_equal(learner.snapshot().experience, before.experience)


@pytest.mark.parametrize(
    "cases",
    [
        [{"Smoker": "yes"}, {"Smoker": "perhaps"}],
        np.array([[0] * 8, [2] * 8]),
        np.array([[0] * 8, [-2] * 8]),
        np.array([[0] * 8, [2**32] * 8]),
    ],
)
def test_an_unknown_state_raises_before_anything_is_learned(cases):
    learner = Learner(chest_clinic())
    with pytest.raises(ebbnet.UnknownState):
        learner.learn(cases)
    assert learner.cases == 0


def test_a_snapshot_never_changes():
    learner = Learner(chest_clinic())
    snapshot = learner.snapshot()
    learner.learn([{"Smoker": "yes"}] * 10)

    assert snapshot.table("Smoker").tolist() == [0.5, 0.5]
    assert (snapshot.cases, learner.snapshot().cases) == (0, 10)
    with pytest.raises(ValueError, match="read-only"):
        snapshot.table("Smoker")[0] = 1


def test_fixed_variables_keep_their_tables_while_others_learn():
    learner = Learner(chest_clinic(), variables={"smoker": {"mode": "fixed"}})
    learner.learn([{"Smoker": "yes", "Asia": "yes"}] * 10)

    assert learner.snapshot().table("Smoker").tolist() == [0.5, 0.5]
    assert learner.snapshot().table("Asia")[0] > 0.5


@pytest.mark.parametrize("fade_by", ["information", "visit", "case"])
def test_without_a_floor_nothing_possible_becomes_impossible(fade_by):
    network = chest_clinic()
    learner = Learner(network, mss=2, floor=0, fade_by=fade_by)
    learner.learn([{"Smoker": "no", "Dyspnoea": "no", "Xray": "no"}] * 5000)

    snapshot = learner.snapshot()
    assert np.array_equal(snapshot.probabilities > 0, network.probabilities > 0)
    assert np.isfinite(snapshot.experience).all()
    assert np.isfinite(learner.learn(network.sample(200, seed=1, missing=0.5))).all()
    assert np.isfinite(learner.snapshot().probabilities).all()


def test_columns_in_a_dict_are_not_mistaken_for_one_case():
    learner = Learner(chest_clinic())
    with pytest.raises(ebbnet.InvalidCase, match="data frame"):
        learner.learn({"Smoker": ["yes", "yes"], "Xray": ["no", "no"]})
    assert learner.cases == 0


def test_a_path_in_place_of_a_network_says_to_load_it():
    with pytest.raises(ebbnet.InvalidNetwork, match=r"ebbnet\.load"):
        Learner("alarm.bif")


def test_a_copied_learner_goes_on_alike_and_apart():
    cases, learner = (
        chest_clinic().sample(100, seed=1, missing=0.3),
        Learner(chest_clinic(), mss=20),
    )
    learner.learn(cases)
    twin = copy.deepcopy(learner)
    assert np.array_equal(twin.learn(cases), learner.learn(cases))


def test_drift_is_the_hellinger_distance_and_needs_one_structure():
    moved = ebbnet.drift(chest_clinic(0.5), chest_clinic(0.1))
    assert moved["Smoker"] == pytest.approx(math.sqrt(1 - math.sqrt(0.05) - math.sqrt(0.45)))
    assert moved["Cancer"] == 0
    network = chest_clinic()
    with pytest.raises(ebbnet.InvalidNetwork, match="two versions"):
        ebbnet.drift(network, Network(map(network.node, network.variables[::-1])))
