import math

import numpy as np
import pytest

import ebbnet
from ebbnet import Learner, Network, Node
from ebbnet.examples import chest_clinic
from tests.engine.oracles import random_network
from tests.engine.states import assert_same_tables, changing_stream, stored


def rows_of(variable, *rows):
    return {"variables": {variable: {"rows": list(rows)}}}


def fitted():
    """As counting gives it: nobody who stayed dry was ever seen to sneeze."""
    return Network(
        [
            Node("Rain", ["yes", "no"], table=[0.3, 0.7]),
            Node("Wet", ["yes", "no"], ["Rain"], [[0.9, 0.1], [0, 1]]),
            Node("Sneeze", ["yes", "no"], ["Wet"], [[0.5, 0.5], [0, 1]], experience=20),
        ]
    )


def test_an_interval_gives_the_counts_of_the_papers_example():
    learner = Learner(chest_clinic(0.35), **rows_of("Smoker", {"intervals": {"yes": [0.3, 0.4]}}))
    snapshot = learner.snapshot()
    assert snapshot.table("Smoker") * snapshot.ess("Smoker") == pytest.approx([31.5, 58.5])


def test_a_row_takes_the_least_size_of_its_intervals():
    row = {"given": {"smoker": "YES"}, "intervals": {"yes": [0.55, 0.65], "no": [0.3, 0.5]}}
    learner = Learner(chest_clinic(), **rows_of("Bronchitis", row))
    assert learner.snapshot().ess("Bronchitis") == pytest.approx([0.24 / 0.1**2 - 1, 10])


def test_the_most_particular_sample_size_wins_and_only_a_new_one_resizes():
    own = {"ess": 30, "rows": [{"given": {"Either": "no"}, "ess": 40}]}
    learner = Learner(chest_clinic(), mode="accumulating", ess=20, variables={"Dyspnoea": own})
    learner.learn([{"Either": "no", "Bronchitis": "no", "Dyspnoea": "no", "Smoker": "no"}])
    learner.configure(mode="fading", mss=5)
    learner.configure(
        **rows_of("Dyspnoea", {"given": {"Either": "yes", "Bronchitis": "no"}, "ess": 7})
    )
    assert learner.snapshot().ess("Dyspnoea") == pytest.approx(np.array([[30, 7], [40, 41]]))
    assert learner.snapshot().ess("Smoker") == pytest.approx(21)

    learner.replace_settings(ess=3)
    assert learner.snapshot().ess("Smoker") == pytest.approx(21)
    assert learner.settings == Learner(chest_clinic(), ess=3).settings


@pytest.mark.parametrize("settings", [{}, {"fade_by": "case"}, {"mode": "auto"}])
def test_a_frozen_row_stays_as_it_is_until_it_is_thawed(settings):
    row = {"given": {"Smoker": "yes"}}
    learner = Learner(chest_clinic(), **settings, **rows_of("Bronchitis", row | {"frozen": True}))
    learner.learn(changing_stream(100, missing=0.3))
    sizes = learner.snapshot().ess("Bronchitis")
    assert learner.snapshot().table("Bronchitis")[0].tolist() == [0.6, 0.4]
    assert sizes[0] == 10 < sizes[1]

    learner.configure(**rows_of("Bronchitis", row | {"frozen": False}))
    learner.learn([{"Smoker": "yes", "Bronchitis": "yes"}])
    assert learner.snapshot().table("Bronchitis")[0, 0] == pytest.approx(7 / 11, abs=0.01)


def test_none_takes_a_setting_back():
    learner = Learner(chest_clinic(), mss=20, variables={"Smoker": {"mode": "fixed"}})
    learner.configure(mss=None, variables={"Smoker": {"mode": None}})
    assert learner.settings == Learner(chest_clinic()).settings


def test_a_type_variable_gathers_the_evidence_of_all_cases():
    sign = Node("Sign", ["on", "off"], ["Type"], [[0.8, 0.2], [0.4, 0.6]])
    network = Network([Node("Type", ["a", "b"], table=[0.1, 0.9]), sign])
    learner = Learner(network, mode="fixed", variables={"Type": {"mode": "type"}})
    learner.learn([{"Sign": "on"}] * 5 + [{"Sign": "off"}] * 2)

    odds = 0.1 / 0.9 * 2**5 / 3**2
    assert learner.snapshot().table("Type")[0] == pytest.approx(odds / (1 + odds))


def test_lifting_zeros_makes_an_unseen_state_learnable_for_that_variable_alone():
    learner = Learner(fitted(), mode="accumulating")
    case = {"Wet": "no", "Sneeze": "yes"}
    assert learner.learn(case) == -math.inf
    assert "has Sneeze=yes given Wet=no" in learner.explain(case)
    assert learner.explain(case).endswith("lift_zeros = true for Sneeze")

    learner.configure(variables={"Sneeze": {"lift_zeros": True}})
    assert np.isfinite(learner.learn(case))
    assert learner.snapshot().table("Sneeze")[1, 0] == pytest.approx(1.25 / 21.25)
    assert learner.snapshot().table("Wet")[1, 0] == 0


def test_the_zero_is_found_behind_unobserved_variables():
    reason = Learner(chest_clinic()).explain({"Cancer": "yes", "Either": "no"})
    assert "Either=no given Tuberculosis=no, Cancer=yes" in reason
    assert "possible under" in Learner(chest_clinic()).explain({"Cancer": "yes"})


def test_tables_with_nothing_observed_at_or_below_them_are_named():
    learner = Learner(chest_clinic(), variables={"Either": {"mode": "fixed"}})
    learner.learn([{"Cancer": "no"}, {"Asia": "no"}])
    expected = ["Tuberculosis", "Bronchitis", "Xray", "Dyspnoea"]
    assert learner.uninformed() == learner.uninformed(["cancer", "Asia"]) == expected


def test_intervals_hold_their_share_of_draws_from_the_dirichlet():
    snapshot = Learner(random_network(3, zeros=0.3), ess=12).snapshot()
    for name in snapshot.variables:
        row = snapshot.table(name).reshape(-1, len(snapshot.states(name)))[0]
        draws = np.random.default_rng(0).dirichlet(12 * row, 100_000)
        ends = np.reshape(ebbnet.intervals(snapshot, name), (2, -1, len(row)))[:, 0]
        assert ends == pytest.approx(np.quantile(draws, [0.025, 0.975], axis=0), abs=0.005)


def test_a_case_past_the_budget_is_learned_approximately_and_counted():
    network = random_network(2, variables=30, most_parents=5)
    cases = network.sample(20, seed=1, missing=0.7)
    exact, cheap = Learner(network), Learner(network, budget=10)
    exact.learn(cases)
    cheap.learn(cases)
    assert exact.approximate_cases == 0 < cheap.approximate_cases <= cheap.cases == exact.cases


@pytest.mark.parametrize("mode", ["fading", "auto", "fixed"])
def test_everything_survives_any_batches_and_restarts_bit_for_bit(mode):
    network, random = chest_clinic(), np.random.default_rng(0)
    cases = list(network.vocabulary.decode(ebbnet.Cases(changing_stream(1200, missing=0.2))))
    for case in cases[::3]:
        case["Xray"] = {"yes": random.random(), "no": 0.5}
        case.pop("Either", None)
    for case in cases:
        case.pop("Bronchitis", None)
    settings = {"mode": mode, "targets": ["Cancer"], "score_every": 3}
    settings |= rows_of("Xray", {"given": {"Either": "yes"}, "frozen": True})
    whole, pieces = Learner(network, **settings), Learner(network, **settings)
    whole.learn(cases)

    for batch in np.split(np.array(cases), np.sort(random.integers(0, len(cases), 30))):
        pieces.learn(list(batch))
        pieces.predict(cases[:5])
        pieces = Learner.restore(network, stored(pieces.state()))

    assert pieces.alarms == whole.alarms != []
    np.testing.assert_equal(pieces.state(), whole.state())


@pytest.mark.parametrize("before", ["fading", "auto"])
@pytest.mark.parametrize("after", ["accumulating", "auto"])
def test_a_rollback_takes_the_tables_and_keeps_the_settings_and_scores(before, after):
    learner = Learner(chest_clinic(), mode=before)
    learner.learn(changing_stream(50))
    earlier = Learner.restore(chest_clinic(), learner.state())
    learner.configure(mode=after)

    for source in (earlier, earlier.snapshot()):
        learner.learn(changing_stream(50))
        total = learner.scores().cases
        learner.take_tables(source)
        assert learner.snapshot().probabilities == pytest.approx(earlier.snapshot().probabilities)
        assert (learner.cases, learner.settings["mode"], learner.scores().cases) == (
            100,
            after,
            total,
        )


def test_tables_and_states_of_another_network_are_refused():
    with pytest.raises(ebbnet.InvalidNetwork):
        Learner(chest_clinic()).take_tables(fitted())
    with pytest.raises(ebbnet.InvalidNetwork):
        Learner.restore(chest_clinic(), Learner(fitted()).state())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"mode": "fast"}, "choose from fading"),
        ({"mode": "type"}, "single variables"),
        ({"mss": 0}, "mss must be a number"),
        ({"ess": math.nan}, "ess must be a number"),
        ({"memory": 3}, "no setting 'memory'"),
        ({"self": 3}, "no setting 'self'"),
        ({"targets": "Cancer"}, "must be a list"),
        ({"score_every": 1.5}, "whole number"),
        ({"lift_zeros": "yes"}, "lift_zeros"),
        ({"variables": ["Smoker"]}, "maps each variable"),
        ({"variables": {"Smoker": {"ess": -1}}}, "Smoker: ess"),
        ({"variables": {"Smokr": {"ess": 1}}}, "did you mean Smoker"),
        ({"variables": {"Cancer": {"mode": "type"}}}, "roots only"),
        (rows_of("Cancer", {"given": {"Asia": "no"}}), "not one of its parents"),
        (rows_of("Cancer", {"given": {"Smoker": "often"}}), "no state 'often'"),
        (rows_of("Smoker", {"intervals": {"yes": [0.1, 0.2]}}), "leaves out the table's 0.5"),
        (rows_of("Smoker", {"intervals": {"yes": [0, 1]}}), "too wide"),
        (rows_of("Smoker", {"intervals": {"yes": [0.6, 0.4]}}), "low < high"),
    ],
)
def test_a_bad_setting_is_refused_by_name_and_changes_nothing(settings, words):
    learner = Learner(chest_clinic())
    with pytest.raises(ebbnet.EbbnetError, match=words):
        learner.configure(**{"ess": 99, "floor": 0} | settings)
    assert learner.settings == Learner(chest_clinic()).settings
    assert_same_tables(learner.snapshot(), Learner(chest_clinic()).snapshot())
