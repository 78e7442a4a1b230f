import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ebbnet
from ebbnet import InvalidCase, InvalidSetting, Network, Node, UnknownState, UnknownVariable
from ebbnet.model.findings import UNREAD, FindingReader
from ebbnetd.settings import load_settings

PLAIN = Network(
    [
        Node("HR", ["low", "normal", "high"]),
        Node("Fever", ["yes", "no"], ["HR"]),
        Node("Ward", ["Café", "2", "(other)"]),
    ]
)
WORDING = {
    "HR": {"aliases": ["pulse", "bpm"], "edges": [60, 100]},
    "fever": {"state_aliases": {"yes": ["Y", 1], "no": "N"}},
}
WORDED = ebbnet.reword(PLAIN, variables=WORDING)


def codes(cases, network=WORDED):
    return network.vocabulary.encode(cases, lambda _: None).codes.tolist()


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"pulse": 59.9, "Fever": "y"}, [0, 0, -1]),
        ({" BPM ": "60", "Fever": 1}, [1, 0, -1]),
        ({"HR": 1e9, "Fever": False}, [2, 1, -1]),
        ({"HR": "high", "pulse": 10}, [2, -1, -1]),
        ({"HR": "n/a", "Ward": "cafe\u0301"}, [-1, -1, 0]),
        ({"Ward": 2.0}, [-1, -1, 1]),
        ({"Ward": "new wing"}, [-1, -1, 2]),
        ({"Ward": "?"}, [-1, -1, -1]),
    ],
)
def test_aliases_edges_and_the_other_state(case, expected):
    assert codes([case]) == [expected]


def test_two_aliases_in_one_case_are_refused():
    with pytest.raises(InvalidCase, match="'pulse' and 'bpm' both name HR"):
        codes([{"pulse": 1, "bpm": 200}])


def test_outer_edges_refuse_what_lies_beyond():
    bounded = ebbnet.reword(PLAIN, variables={"HR": {"edges": np.array([20, 60, 100, 250])}})
    assert codes([{"HR": 250}], bounded) == [[2, -1, -1]]
    with pytest.raises(UnknownState, match="from 20 to 250"):
        codes([{"HR": 251}], bounded)
    with pytest.raises(UnknownState, match="decimal point"):
        codes([{"HR": "61,5"}], bounded)


@pytest.mark.parametrize(
    ("wording", "message"),
    [
        ({"edges": [60]}, "2 rising numbers to part them, or 4"),
        ({"edges": [100, 60]}, "2 rising numbers"),
        ({"edges": [60, math.nan]}, "2 rising numbers"),
        ({"aliases": ["fever"]}, "both Fever and HR"),
        ({"state_aliases": {"low": "HIGH"}}, "both high and low"),
        ({"state_aliases": {"slow": "s"}}, "no state 'slow'"),
        ({"alias": "x"}, "has aliases, state_aliases, edges"),
    ],
)
def test_a_bad_wording_names_the_remedy(wording, message):
    with pytest.raises(InvalidSetting, match=message):
        ebbnet.reword(PLAIN, variables={"HR": wording})


def test_settings_share_a_variable_between_wording_and_learning(tmp_path):
    ebbnet.save(PLAIN, tmp_path / "ward.net")
    (tmp_path / "ward.toml").write_text("""
        [models.ward]
        network = "ward.net"
        missing = ["-"]
        [models.ward.variables.HR]
        aliases = ["pulse"]
        edges = [60, 100]
        mss = 50""")
    model = load_settings(tmp_path / "ward.toml").model()
    assert model.learning == {"variables": {"HR": {"mss": 50}}}
    assert codes([{"pulse": 72, "Fever": "-"}], model.load()) == [[1, -1, -1]]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 5), min_size=4, max_size=4).map(sorted), st.integers(-2, 12))
def test_a_number_falls_in_the_first_interval_that_holds_it(edges, twice):
    number, spans = twice / 2, list(pairwise(edges))
    holding = [
        state
        for state, (low, high) in enumerate(spans)
        if low <= number < high or low == number == high or (state == 2 and number == high)
    ]
    reader = FindingReader(Node("X", ["a", "b", "c"], edges=edges), frozenset())
    assert reader.read_numbers([number, str(number)]).tolist() == [[*holding, UNREAD][0]] * 2
    if holding:
        assert reader.read(number) == holding[0]


COLUMNS = {
    "pulse": [55.0, None, 120.0, 55.0],
    "Fever": [True, False, None, True],
    "Ward": ["2", "Café", "annex", None],
    "time": [1, 2, 3, 4],
}


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_data_frame_is_learned_as_its_rows(library):
    module = pytest.importorskip(library)
    frame = module.table(COLUMNS) if library == "pyarrow" else module.DataFrame(COLUMNS)
    expected = [[0, 0, 1], [-1, 1, 0], [2, -1, 2], [0, 0, -1]]
    assert codes(frame) == expected
    with pytest.warns(UserWarning, match="'time' is not a variable"):
        scores = ebbnet.Learner(WORDED).learn(frame)
    assert scores.tolist() == ebbnet.Learner(WORDED).learn(np.array(expected)).tolist()


def test_the_other_kinds_of_column_in_pandas():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(COLUMNS)
    assert codes(frame.convert_dtypes()) == codes(frame.astype("category")) == codes(frame)
    assert codes(frame[:0]) == []
    soft = WORDED.vocabulary.encode(pandas.DataFrame({"HR": [{"low": 2, "high": 1}, None]}), print)
    assert (soft.codes[:, 0].tolist(), soft.likelihoods.tolist()) == ([-2, -1], [1, 0, 0.5])
    with pytest.raises(UnknownState, match="Fever has no state 0"):
        codes(pandas.DataFrame({"Fever": [0, 1]}))
    with pytest.raises(UnknownVariable):
        codes(pandas.DataFrame([[0, 1]]))
