import json
import math

import numpy as np
import pytest

from ebbnet import Cases, Learner
from ebbnet.examples import chest_clinic
from tests.engine.oracles import joint, marginal, random_network
from tests.engine.states import changing_stream


def named(network, rows):
    return list(network.vocabulary.decode(Cases(rows)))


@pytest.mark.parametrize("mode", ["fading", "auto"])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_targets_are_scored_on_their_posterior_before_the_case_without_any_target(seed, mode):
    network, targets = random_network(seed, zeros=0.2), ["V3", "V0"]
    learner, expected = Learner(network, mode=mode, targets=targets), {name: [] for name in targets}
    for case in named(network, network.sample(60, seed=seed, missing=0.3)):
        rest = joint(learner.snapshot(), {n: s for n, s in case.items() if n not in targets})
        chances = [marginal(rest, [network.variables.index(name)]) for name in targets]
        predictions = np.full((1, sum(map(len, chances))), np.nan)
        assert learner.predict(case)[0] == pytest.approx(np.concatenate(chances))
        learner.learn(case, predictions=predictions)
        assert predictions[0] == pytest.approx(np.concatenate(chances))
        for name, forecast in zip(targets, chances, strict=True):
            if name in case:
                expected[name].append((forecast, np.array(network.states(name)) == case[name]))

    for name, score in learner.scores().targets.items():
        forecasts, labels = map(np.array, zip(*expected[name], strict=True))
        assert score.mean_log_loss == pytest.approx(-np.log(forecasts[labels]).mean())
        assert score.brier == pytest.approx(((forecasts - labels) ** 2).sum())
        assert score.correct == (forecasts.argmax(1) == labels.argmax(1)).sum()
        columns = [
            np.histogram(forecasts.clip(0, 1), 10, (0, 1), weights=weights)[0]
            for weights in (None, forecasts, labels * 1.0)
        ]
        assert np.array(score.calibration)[:, 1:] == pytest.approx(np.transpose(columns))


def test_a_late_label_is_scored_on_the_prediction_that_was_made():
    learner = Learner(chest_clinic(), targets=["Cancer"])
    learner.learn([{"Smoker": "yes", "Cancer": "no"}], predictions=np.array([[0.75, 0.25]]))
    assert learner.scores().targets["Cancer"].log_loss == pytest.approx(math.log(4))


def test_the_baseline_is_the_start_until_another_is_chosen():
    start, chosen = chest_clinic(), chest_clinic(smoking=0.9)
    learner, rows = Learner(start), changing_stream(50, missing=0.3)
    live = learner.learn(rows[:50]).sum()
    learner.set_baseline(chosen)
    live += learner.learn(rows[50:]).sum()

    frozen = sum(
        math.log(joint(start if at < 50 else chosen, case).sum())
        for at, case in enumerate(named(start, rows))
    )
    assert learner.scores().baseline == pytest.approx((100, -frozen, -live, 0))
    assert learner.scores().log_loss == pytest.approx(-live)


def test_a_case_that_only_the_baseline_rules_out_is_counted_apart():
    learner = Learner(chest_clinic())
    learner.set_baseline(chest_clinic(smoking=0))
    learner.learn([{"Smoker": "yes"}])
    assert learner.scores().baseline == (0, 0, 0, 1)


def test_the_dear_scores_take_their_share_of_each_place_in_a_cycle():
    learner = Learner(chest_clinic(), mode="fixed", score_every=4)
    learner.learn([{"Smoker": "yes"}, {"Asia": "no"}, {"Asia": "no"}, {"Asia": "no"}] * 1000)
    assert learner.scores().baseline.cases == pytest.approx(1000, abs=3)
    assert learner.scores().variables["Smoker"].cases == pytest.approx(250, abs=5)


def test_z_follows_its_definition():
    learner = Learner(chest_clinic(smoking=0.2), mode="fixed")
    learner.learn([{"Smoker": "yes"}] * 30 + [{"Smoker": "no"}] * 70)
    # For two states it is the usual test of a proportion.
    assert learner.scores().variables["Smoker"].z == pytest.approx(10 / math.sqrt(100 * 0.2 * 0.8))


def test_z_is_standard_normal_for_a_right_model_even_with_missing_values():
    values = []
    for seed in range(60):
        network = random_network(5 * seed + 1)
        learner = Learner(network, mode="fixed")
        learner.learn(network.sample(500, seed=seed, missing=0.5))
        values += [score.z for score in learner.scores().variables.values()]
    assert (np.mean(values), np.std(values)) == pytest.approx((0, 1), abs=0.15)


def test_scores_keep_their_moment_and_make_plain_json():
    learner = Learner(chest_clinic(), targets=["Cancer"])
    before = learner.scores()
    learner.learn([{"Cancer": "no"}])

    assert json.loads(json.dumps(before.as_dict()))["targets"]["Cancer"]["accuracy"] is None
    assert learner.scores().as_dict()["targets"]["Cancer"]["accuracy"] == 1


@pytest.mark.parametrize("mode", ["fading", "auto"])
def test_a_case_that_is_only_predicted_leaves_no_trace(mode):
    cases, flags = chest_clinic().sample(300, seed=2, missing=0.2), np.arange(300) % 3 == 0
    mixed, plain = (Learner(chest_clinic(), mode=mode, targets=["Smoker"]) for _ in range(2))
    predictions = np.full((300, 2), np.nan)
    scores = mixed.learn(cases, predictions=predictions, only_predict=flags)
    assert np.isnan(scores[flags]).all()
    assert scores[~flags][:-2].tolist() == plain.learn(cases[~flags][:-2]).tolist()
    assert predictions[297].tolist() == plain.predict(cases[297:298])[0].tolist()
    plain.learn(cases[-2:])
    assert mixed.scores().as_dict() == plain.scores().as_dict()
