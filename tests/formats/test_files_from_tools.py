"""Files as other tools saved them, against marginals that were computed elsewhere."""

import json
import re

import numpy as np
import pytest

import ebbnet
from tests.shared_data import shared

REFUSALS = {
    "refuse_hugin_influence.net": "utility|decision",
    "refuse_hugin_continuous.net": "continuous",
    "refuse_hugin_instances.net": "instance",
    "refuse_genie_influence.xdsl": "decision",
    "refuse_genie_equation.xdsl": "equation",
    "refuse_genie_dynamic.xdsl": "dynamic",
    "refuse_markov.uai": "MARKOV",
    "hugin_interval_function.net": "function",
    "agrum_child_first.uai": "child first",
    "pgmpy_child_duplicate_states.xml": "'_7_5' twice",
}


def marginal(network, variable):
    """By one einsum over the variable's ancestors."""
    family = [variable]
    for member in family:
        family += [parent for parent in network.parents(member) if parent not in family]
    operands = []
    for member in family:
        axes = [family.index(name) for name in (*network.parents(member), member)]
        operands += [network.table(member), axes]
    probabilities = np.einsum(*operands, [0], optimize=("greedy", 10**7))
    return dict(zip(network.states(variable), probabilities, strict=True))


def test_every_file_gives_its_marginals():
    expected = {}
    for name in ("marginals.json", "marginals_independent.json"):
        expected |= json.loads(shared(f"formats/{name}").read_text())
    assert len(expected) == 27
    for name, marginals in expected.items():
        network = ebbnet.load(shared(f"formats/{name}"))
        assert set(network.variables) == set(marginals), name
        for variable, probabilities in marginals.items():
            assert marginal(network, variable) == pytest.approx(probabilities, abs=1e-6), name


@pytest.mark.parametrize(("name", "feature"), REFUSALS.items())
def test_what_is_no_plain_network_is_refused_by_feature_and_line(name, feature):
    path = shared(f"formats/{name}")
    with pytest.raises(ebbnet.InvalidNetwork) as refusal:
        ebbnet.load(path)
    line, problem = re.search(r": line (\d+): (.*)", str(refusal.value)).groups()
    assert re.search(feature, problem)
    if name.startswith("refuse"):
        assert re.search(feature, path.read_text("latin-1").splitlines()[int(line) - 1])


def test_experience_and_intervals_are_kept():
    hugin = ebbnet.load(shared("formats/hugin_experience.net"))
    assert hugin.ess("Date_2").tolist() == [11459, 1210]
    assert hugin.node("Date_2").values == tuple(range(1, 13))
    assert (
        ebbnet.load(shared("formats/netica_mini_aced.dne")).ess("CommonRatio").tolist() == [1] * 3
    )
    assert ebbnet.load(shared("formats/pyagrum_typed.bifxml")).node("E").edges[:2] == (1, 1.4)
    iris = ebbnet.load(shared("formats/weka_iris.xml"))
    lengths = [{"sepallength": length} for length in (-3, 5.55, 5.56, 6.15, 99)]
    assert iris.vocabulary.encode(lengths, print).codes[:, 0].tolist() == [0, 0, 1, 1, 2]
