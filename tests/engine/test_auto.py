import numpy as np
import pytest

from benchmarks import memory, streams
from ebbnet import Learner, Network, Node
from ebbnet.examples import chest_clinic
from tests.engine.oracles import joint, random_evidence, random_network
from tests.shared_data import shared


@pytest.mark.parametrize(
    ("world", "most"), [("abrupt", 0.4), ("abrupt 30%", 0.5), ("gradual", 1.0), ("still", 1.1)]
)
def test_excess_log_loss_beside_the_best_memory_in_hindsight(world, most):
    network = random_network(1, variables=12, most_states=3, most_parents=2)
    stream = memory.WORLDS[world](network, 40_000, np.random.default_rng(1))
    auto, best, *_ = memory.compare(network, stream)
    assert 0 < auto < most * best


@pytest.mark.parametrize(("name", "target"), [("elec2", "class"), ("noaa_weather", "rain")])
def test_real_streams_are_predicted_no_worse_than_by_a_fixed_memory(name, target):
    network, cases = memory.binned(shared(f"streams/{name}.csv.gz"), target)
    losses = []
    for mode in ("auto", "accumulating", "fading"):
        learner = Learner(network, mode=mode, targets=[target])
        learner.learn(cases)
        losses.append((learner.scores().log_loss, learner.scores().targets[target].log_loss))
    assert np.argmin(losses, axis=0).tolist() == [0, 0]


@pytest.mark.parametrize("seed", range(1, 5))
def test_each_case_is_scored_by_the_snapshot_before_it(seed):
    network = random_network(seed, zeros=0.3)
    learner = Learner(network, mode="auto")
    for number in range(150):
        case, before = random_evidence(network, 1000 * seed + number), learner.snapshot()
        assert np.exp(learner.learn(case)[0]) == pytest.approx(joint(before, case).sum())
        assert network.structure.row_sums(before.probabilities) == pytest.approx(1)
        assert np.array_equal(before.probabilities > 0, network.probabilities > 0)


def test_the_first_case_moves_every_memory_as_accumulating_would():
    case = {"Smoker": "yes", "Xray": "yes", "Dyspnoea": "no"}
    auto, plain = (Learner(chest_clinic(), mode=mode, ess=3) for mode in ("auto", "accumulating"))
    auto.learn(case)
    plain.learn(case)
    assert auto.snapshot().probabilities == pytest.approx(plain.snapshot().probabilities, abs=1e-3)
    assert auto.snapshot().experience == pytest.approx(plain.snapshot().experience, rel=0.01)


def test_the_sample_size_is_kept_when_the_mode_changes():
    learner = Learner(chest_clinic(), mode="accumulating")
    learner.learn(streams.still(chest_clinic(), 100, np.random.default_rng(1)).cases)
    learner.configure(mode="auto")
    assert learner.snapshot().ess("Smoker") == pytest.approx(110)

    learner.learn([{"Smoker": "yes"}] * 200)
    before = learner.snapshot()
    learner.configure(mode="accumulating")
    learner.learn([{"Smoker": "no"}])
    counts = before.table("Smoker") * before.ess("Smoker") + [0, 1]
    assert learner.snapshot().table("Smoker") == pytest.approx(counts / counts.sum())


@pytest.mark.parametrize("mode", ["auto", "fading", "accumulating"])
@pytest.mark.parametrize("ess", [1e-9, 1, 1e15])
def test_extreme_tables_and_sizes_stay_probabilities(mode, ess):
    table = [[1e-200, 1, 1e-20], [0.5, 0, 0.5]]
    nodes = [Node("A", ["a", "b"], table=[1e-30, 1]), Node("B", list("xyz"), ["A"], table)]
    network = Network([*nodes, Node("C", ["u", "v"], ["B"], [[1, 1e-12], [0.5, 0.5], [0, 1]])])
    learner = Learner(network, mode=mode, ess=ess, floor=0, mss=2, targets=["B"])
    random = np.random.default_rng(1)
    scores = learner.learn(random.integers(-1, 2, (3000, 3)).repeat(3, axis=0))

    snapshot = learner.snapshot()
    assert not np.isnan(scores).any()
    assert network.structure.row_sums(snapshot.probabilities) == pytest.approx(1)
    assert np.array_equal(snapshot.probabilities > 0, network.probabilities > 0)
    assert np.isfinite(snapshot.experience).all()
    assert all(
        np.isfinite(part).all() for part in learner.state().values() if hasattr(part, "shape")
    )
