from dataclasses import replace

import numpy as np
import pytest

from ebbnet import Learner, Network, Node
from ebbnet.examples import chest_clinic
from tests.engine.oracles import random_network
from tests.engine.states import changing_stream

MODES = ["fixed", "accumulating", "fading", "auto"]


def plant(drift=0.0):
    """Three sensors of a state that is never observed. The second can come to read high."""
    sensors = [
        Node(name, ["low", "high"], ["State"], [[0.9 - shift, 0.1 + shift], [0.15, 0.85]])
        for name, shift in (("A", 0), ("B", drift), ("C", 0))
    ]
    return Network([Node("State", ["idle", "busy"], table=[0.6, 0.4]), *sensors])


def readings(network, count, seed):
    cases = network.sample(count, seed=seed)
    cases[:, 0] = -1
    return cases


def uniform(network):
    return Network(replace(network.node(name), table=None) for name in network.variables)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("mode", MODES)
def test_one_change_raises_one_alarm_that_names_and_dates_it(mode, missing):
    learner = Learner(chest_clinic(), mode=mode)
    learner.learn(changing_stream(20_000, missing))

    [alarm] = learner.alarms
    assert (alarm.number, alarm.variable, alarm.key) == (1, "Smoker", None)
    assert 20_000 < alarm.case < 20_200
    assert alarm.since == pytest.approx(20_000, abs=100)
    assert learner.scores().variables["Smoker"].alarms == 1


def test_a_shift_between_equally_likely_states_is_seen_and_so_is_the_way_back():
    def wheel(table):
        return Network([Node("Wheel", list("abcd"), table=table)])

    one, other = wheel([0.4, 0.1, 0.4, 0.1]), wheel([0.1, 0.4, 0.1, 0.4])
    learner = Learner(one, mode="fixed")
    for seed, network in enumerate((one, other, one)):
        learner.learn(network.sample(3000, seed=seed))

    assert [alarm.case // 100 for alarm in learner.alarms] == [30, 60]
    assert learner.alarms_after(1) == learner.alarms[1:]
    assert learner.alarms_after(2) == []


@pytest.mark.parametrize("mode", MODES)
def test_a_drifting_sensor_of_a_latent_state_is_named(mode):
    learner = Learner(plant(), mode=mode)
    learner.learn(readings(plant(), 5000, seed=1))
    learner.learn(readings(plant(drift=0.3), 20_000, seed=2))
    assert [(alarm.variable, alarm.case // 1000) for alarm in learner.alarms] == [("B", 5)]


@pytest.mark.parametrize("missing", [0, 0.7])
@pytest.mark.parametrize("mode", MODES)
def test_a_wrong_start_is_no_change(mode, missing):
    network = random_network(1, variables=10, zeros=0.2)
    learner = Learner(uniform(network), mode=mode)
    learner.learn(network.sample(50_000, seed=1, missing=missing))
    assert learner.alarms == []


@pytest.mark.parametrize("network", [chest_clinic(), random_network(1, variables=15)])
@pytest.mark.parametrize("times", [2, 10, 300])
def test_heartbeats_raise_no_alarm(network, times):
    learner = Learner(network)
    learner.learn(network.sample(100_000 // times, seed=1).repeat(times, axis=0))
    assert learner.alarms == []


def test_a_change_is_still_seen_through_heartbeats():
    learner = Learner(chest_clinic())
    learner.learn(changing_stream(2000).repeat(10, axis=0))
    assert [(alarm.variable, alarm.case // 5000) for alarm in learner.alarms] == [("Smoker", 4)]


def test_a_latent_state_that_lasts_raises_no_alarm():
    random = np.random.default_rng(1)
    busy = (random.random(5000) < 0.4).repeat(20)
    high = random.random((len(busy), 3)) < np.where(busy, 0.85, 0.1)[:, None]
    learner = Learner(plant())
    learner.learn(np.column_stack([np.full(len(busy), -1), high]))
    assert learner.alarms == []


def test_alarms_can_be_turned_off_or_made_stricter():
    def alarms(**settings):
        learner = Learner(chest_clinic(), **settings)
        learner.learn(changing_stream(1000))
        return learner.alarms

    assert alarms(variables={"Smoker": {"alarms": False}}) == []
    assert alarms(false_alarm_rate=1e-12)[0].case > alarms()[0].case


def test_a_few_cases_of_what_the_table_all_but_rules_out_are_enough():
    def faults(rate):
        return Network([Node("Fault", list("abcdef"), table=[1] + [rate] * 5)])

    learner = Learner(faults(1e-7))
    learner.learn(faults(1e-7).sample(5000, seed=1))
    for state in "bcdef":
        learner.learn([{"Fault": state}] + [{"Fault": "a"}] * 40)
    assert [alarm.variable for alarm in learner.alarms] == ["Fault"]

    wrong_from_the_start = Learner(faults(1e-7), mode="fixed")
    wrong_from_the_start.learn(faults(1e-3).sample(200_000, seed=1))
    assert wrong_from_the_start.alarms == []
