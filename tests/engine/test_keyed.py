import numpy as np
import pytest

import ebbnet
from ebbnet import KeyedLearner, Learner
from ebbnet.examples import chest_clinic
from tests.engine.states import assert_same_tables, changing_stream, stored

SETTINGS = [{}, {"mode": "auto", "targets": ["Cancer"]}, {"fade_by": "case", "mss": 50}]


def keys_for(cases, names="abc"):
    return np.random.default_rng(1).choice(list(names), len(cases))


@pytest.mark.parametrize("settings", SETTINGS)
def test_each_key_learns_as_a_learner_of_its_own_would(settings):
    cases = changing_stream(3000, missing=0.3)
    keys = keys_for(cases)
    keyed = KeyedLearner(chest_clinic(), **settings)
    scores = keyed.learn(cases, keys.tolist())

    for key in "abc":
        alone = Learner(chest_clinic(), **settings)
        assert np.array_equal(scores[keys == key], alone.learn(cases[keys == key]))
        assert_same_tables(keyed.snapshot(key), alone.snapshot())
        own = [alarm[1:4] for alarm in keyed.alarms if alarm.key == key]
        assert own == [alarm[1:4] for alarm in alone.alarms] != []
    assert keyed.scores().log_loss == pytest.approx(-scores.sum())


def test_an_unseen_key_has_the_starting_tables_and_is_not_created():
    keyed = KeyedLearner(chest_clinic(), ess=7, targets=["Cancer"])
    keyed.learn([{"Smoker": "yes"}] * 5, "a")
    keyed.predict([{"Smoker": "yes"}], "b")

    assert_same_tables(keyed.snapshot("b"), Learner(chest_clinic(), ess=7).snapshot())
    assert (keyed.keys(), "b" in keyed, keyed.cases) == (["a"], False, 5)


def test_a_view_keeps_its_moment():
    keyed = KeyedLearner(chest_clinic(), mode="auto")
    keyed.learn([{"Smoker": "yes"}] * 2, ["a", "b"])
    first, then = keyed.view(1), keyed.snapshot("a")
    keyed.learn([{"Smoker": "yes"}] * 2, ["a", "c"])
    second = keyed.view(2)

    assert_same_tables(first.snapshot("a"), then)
    assert ("c" in first, "c" in second, first.cases, second.cases) == (False, True, 2, 4)
    for key in "abcd":
        assert_same_tables(second.snapshot(key), keyed.snapshot(key))


@pytest.mark.parametrize("settings", SETTINGS)
def test_chosen_keys_can_move_to_another_learner(settings):
    cases = changing_stream(1000, missing=0.3)
    keys = keys_for(cases).tolist()
    whole, old, new = (KeyedLearner(chest_clinic(), **settings) for _ in range(3))
    whole.learn(cases, keys)
    old.learn(cases[:700], keys[:700])

    new.take_tables(KeyedLearner.restore(chest_clinic(), stored(old.state(["a", "c"]))))
    old.forget(["a", "c"])
    assert (old.keys(), sorted(new.keys())) == (["b"], ["a", "c"])
    for learner in (old, new):
        learner.learn(cases[700:], keys[700:])

    for learner, key in ((new, "a"), (old, "b"), (new, "c")):
        assert_same_tables(learner.view().snapshot(key), whole.snapshot(key))


def test_one_key_can_be_rolled_back():
    keyed = KeyedLearner(chest_clinic())
    keyed.learn([{"Smoker": "yes"}] * 2, ["a", "b"])
    earlier = KeyedLearner.restore(chest_clinic(), keyed.state())
    keyed.learn([{"Smoker": "yes"}] * 3, ["a", "b", "c"])

    keyed.take_tables(earlier, ["a", "c"])

    assert_same_tables(keyed.snapshot("a"), earlier.snapshot("a"))
    assert [keyed.snapshot(key).cases for key in "abc"] == [1, 2, 0]


def test_one_key_can_have_settings_of_its_own():
    keyed = KeyedLearner(chest_clinic(), mode="accumulating")
    keyed.configure(key="a", mode="fixed")
    keyed.configure(key="b", ess=100)
    keyed.configure(floor=0)
    keyed = KeyedLearner.restore(chest_clinic(), stored(keyed.state()))
    keyed.learn([{"Smoker": "yes"}] * 3, list("abc"))

    assert [keyed.snapshot(key).ess("Smoker") for key in "abc"] == [10, 101, 11]
    assert keyed.settings_of("a") == keyed.settings | {"mode": "fixed"}
    with pytest.raises(ebbnet.InvalidSetting, match="whole model"):
        keyed.configure(key="d", targets=["Cancer"])
    assert "d" not in keyed


def test_a_key_can_be_given_its_own_start():
    keyed = KeyedLearner(chest_clinic())
    keyed.put("a", chest_clinic(smoking=0.2))
    keyed.put(None, chest_clinic(smoking=0.7))
    assert [keyed.view().snapshot(key).table("Smoker")[0] for key in "ab"] == [0.2, 0.7]


@pytest.mark.parametrize("keys", [["a"], ["a", 1], ["a", None], ["a", []]])
def test_bad_keys_are_refused_before_anything_is_learned(keys):
    keyed = KeyedLearner(chest_clinic())
    with pytest.raises(ebbnet.InvalidCase, match="key"):
        keyed.learn([{"Smoker": "yes"}] * 2, keys)
    assert len(keyed) == 0
