import numpy as np
import pytest

import ebbnet
from benchmarks.support import hellinger
from ebbnet import KeyedLearner, Learner, Network, Node, with_levels
from ebbnet.examples import road
from ebbnetd.settings import load_settings
from tests.engine.oracles import grid
from tests.engine.test_anytime import climb

SPEED = Network([Node("Speed", ["slow", "fair", "fast"], edges=[0, 30, 70, 130])])


def test_a_query_climbs_the_levels_which_get_better_as_they_learn():
    network, question = road(8), (["TE"], {"TA": "3", "AB": "2", "BC": "2"})
    learner = Learner(network, mode="accumulating")
    learner.learn(network.sample(30_000, seed=1))
    exact = network.query(*question).marginals

    before, after = (climb(model, *question, "levels") for model in (network, learner.snapshot()))

    assert [answer.method for answer in after] == ["level:whole", "level:halves", "exact"]
    assert [answer.exact for answer in after] == [False, False, True]
    guess, whole, halves = (hellinger(a.marginals, exact) for a in (before[1], *after[:2]))
    assert halves < min(guess, whole) / 2


def test_a_level_counts_the_sums_of_the_fine_cases():
    network = road(4)
    learner = Learner(network, mode="accumulating")
    trip = {"TA": 2, "AB": 1, "BC": 3, "CD": 0, "DE": 2}
    impossible = trip | {"TB": 0}
    learner.learn([trip, trip, impossible, trip | {"DE": None}])

    whole = learner.snapshot().levels[0].network
    counts = whole.table("AE") * whole.ess("AE")[:, None] - 5 * network.levels[0].network.table(
        "AE"
    )
    expected = np.zeros_like(counts)
    expected[2, 6] = 2
    assert counts == pytest.approx(expected, abs=1e-12)


def test_a_level_reads_states_by_alias_or_by_number():
    by_alias = Network([Node("Pace", ["easy", "brisk"])], "by_alias")
    aliases = {"easy": ["slow", "fair"], "brisk": "fast"}
    by_alias = ebbnet.reword(by_alias, variables={"Pace": {"state_aliases": aliases}})
    by_number = Network([Node("Speed", ["low", "high"], edges=[0, 30, 200])], "by_number")
    network = with_levels(SPEED, [(by_alias, {"Pace": "Speed"}), (by_number, {})])

    cases = ebbnet.Cases(np.array([[0], [1], [2], [-1]], np.int32))
    translated = [level.translate(cases).codes.ravel().tolist() for level in network.levels]

    assert translated == [[0, 0, 1, -1], [0, 1, 1, -1]]


@pytest.mark.parametrize(
    ("node", "sources", "words"),
    [
        (Node("Speed", ["slow", "fast"]), {}, "Speed has no state 50"),
        (Node("Pace", ["a"]), {"Pace": "Sped"}, "did you mean Speed"),
        (Node("Twice", ["a"], edges=[0, 100]), {"Twice": ["Speed", "Speed"]}, "no state 200"),
    ],
)
def test_a_mapping_that_would_lose_cases_is_refused(node, sources, words):
    with pytest.raises(ebbnet.InvalidSetting, match=f"in the level coarse: .*{words}"):
        with_levels(SPEED, [(Network([node], "coarse"), sources)])


def test_auto_answers_from_a_level_when_the_fine_network_cannot_be_solved():
    coarse = Network([Node("X39_39", ["s0", "s1"], table=[0.25, 0.75])], "corner")
    network, early = with_levels(grid(40), [(coarse, {})]), []
    ebbnet.warm_up(coarse)
    network.query(["X39_39"], deadline_ms=500, on_progress=early.append)
    assert (early[0].method, early[0].marginals["X39_39"]["s0"]) == ("level:corner", 0.25)


def test_levels_survive_a_restart_even_one_without_them():
    network = road(4)
    cases = network.sample(200, seed=2, missing=0.2)
    whole, first = Learner(network, mss=50), Learner(network, mss=50)
    whole.learn(cases)
    first.learn(cases[:100])
    without = Learner.restore(with_levels(network, []), first.state())
    second = Learner.restore(network, without.state())
    second.learn(cases[100:])

    for ours, theirs in zip(whole.snapshot().levels, second.snapshot().levels, strict=True):
        assert ours.network.cases > 150
        assert np.array_equal(ours.network.probabilities, theirs.network.probabilities)


def test_a_keyed_learner_refuses_levels():
    with pytest.raises(ebbnet.InvalidSetting, match="keyed"):
        KeyedLearner(road(4))


def test_settings_give_a_model_its_levels(tmp_path):
    network = road(4)
    ebbnet.save(network, tmp_path / "road.net")
    ebbnet.save(network.levels[0].network, tmp_path / "whole.net")
    (tmp_path / "ebbnet.toml").write_text(
        """
        [models.road]
        network = "road.net"

        [[models.road.levels]]
        network = "whole.net"
        sources.AE = ["AB", "BC", "CD", "DE"]
        """
    )
    loaded = load_settings(tmp_path / "ebbnet.toml").model().load()
    first, _ = climb(loaded, ["TE"], dict.fromkeys(["TA", "AB", "BC", "CD", "DE"], 1), "levels")
    assert (first.method, first.marginals["TE"]["5"]) == ("level:whole", 1)
