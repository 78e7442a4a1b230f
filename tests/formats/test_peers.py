"""What we read and write, against pyAgrum and pgmpy."""

import gzip
import subprocess
import sys

import numpy as np
import pyagrum as gum
import pytest

import ebbnet
from ebbnet import Network, Node
from tests.formats.test_saving import assert_same
from tests.shared_data import NETWORKS, shared

rng = np.random.default_rng(1)
AWKWARD = Network(
    [
        Node("class", ["a (1)", "b, c"], ["lymph node", "table"], rng.random((3, 2, 2)), 12.5),
        Node("lymph node", ["<7.5", ">=7.5", "é//"], table=[1e-30, 0.3, 0.7]),
        Node("table", ["0", "1"], ["lymph node"], rng.random((3, 2)), edges=[-np.inf, 0, np.inf]),
        Node("2e5", ["data", 'say "no"'], ["table"], rng.random((2, 2)), [np.nan, 3]),
    ],
    "a variable network",
)


def assert_same_tables(theirs, ours, spelled, tolerance):
    for variable, name in zip(ours.variables, spelled, strict=True):
        parents = [spelled[ours.variables.index(parent)] for parent in ours.parents(variable)]
        axes = [*map(theirs.parents(name).index, parents), len(parents)]
        table = theirs.table(name).transpose(axes)
        np.testing.assert_allclose(table, ours.table(variable), atol=tolerance)


# pyAgrum cannot read child's state names.
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "child"])
def test_we_read_bif_as_pyagrum_does(tmp_path, name):
    zipped, path = shared(f"networks/{name}.bif.gz"), tmp_path / "plain.bif"
    path.write_bytes(gzip.decompress(zipped.read_bytes()))
    ours, theirs = ebbnet.load(zipped), ebbnet.from_pyagrum(gum.loadBN(str(path)))
    assert list(map(theirs.states, theirs.variables)) == list(map(ours.states, ours.variables))
    assert_same_tables(theirs, ours, ours.variables, 1e-6)


SPELLED = ["class", "lymph_node", "table_", "x2e5"]


@pytest.mark.parametrize("suffix", ["net", "bif"])
def test_pyagrum_reads_what_we_write(tmp_path, suffix):
    path = tmp_path / f"awkward.{suffix}"
    ebbnet.save(AWKWARD, path)
    assert_same_tables(ebbnet.from_pyagrum(gum.loadBN(str(path))), AWKWARD, SPELLED, 1e-6)


def test_pyagrum_reads_a_bif_with_the_experience_of_many_rows(tmp_path):
    states, path = [f"s{n}" for n in range(80)], tmp_path / "wide.bif"
    parents = [Node(name, states, table=np.ones(80)) for name in "AB"]
    child = Node("C", ["x", "y"], ["A", "B"], rng.random((80, 80, 2)), 1 + rng.random((80, 80)))
    ebbnet.save(network := Network([*parents, child]), path)
    assert_same(ebbnet.load(path), network)
    # In a process of its own, which pyAgrum ends if it meets too long a token.
    read = "import pyagrum, sys; print(pyagrum.loadBN(sys.argv[1]).sizeArcs())"
    assert subprocess.check_output([sys.executable, "-c", read, path]).strip() == b"2"


@pytest.mark.parametrize("suffix", ["net", "bif", "xdsl"])
def test_pgmpy_reads_what_we_write(tmp_path, suffix):
    readers = pytest.importorskip("pgmpy.readwrite")
    path = tmp_path / f"awkward.{suffix}"
    ebbnet.save(AWKWARD, path)
    model = getattr(readers, f"{suffix.upper()}Reader")(str(path)).get_model()
    assert_same_tables(ebbnet.from_pgmpy(model), AWKWARD, SPELLED, 1e-15)


@pytest.mark.parametrize("suffix", ["bif", "net", "bifxml", "xdsl", "uai"])
def test_what_pyagrum_writes_is_never_misread(tmp_path, suffix):
    bn, path = gum.fastBN("A{a|b}->C{c|d}<-B{e|f|g};D{h|i}->C"), tmp_path / f"theirs.{suffix}"
    gum.saveBN(bn, str(path))
    if suffix == "uai" or (suffix == "xdsl" and gum.__version__ != "3.3.1"):
        with pytest.raises(ebbnet.InvalidNetwork, match="save the network as BIF"):
            ebbnet.load(path)
    else:
        theirs = ebbnet.from_pyagrum(bn)
        assert_same_tables(ebbnet.load(path), theirs, theirs.variables, 1e-5)


PLAIN = Network(
    Node(node.name, node.states, node.parents, node.table)
    for node in map(AWKWARD.node, AWKWARD.variables)
)


def test_to_pyagrum_and_back():
    bn = ebbnet.to_pyagrum(PLAIN)
    entry = bn.cpt("class")[{"lymph node": 2, "table": 0, "class": 1}]
    assert entry == PLAIN.table("class")[2, 0, 1]
    assert_same(ebbnet.from_pyagrum(bn), PLAIN)


def test_pyagrum_ticks_become_edges():
    network = ebbnet.from_pyagrum(gum.fastBN("A[0,1.5,4]->B[1,3]"))
    assert (network.node("A").edges, network.states("B")) == ((0, 1.5, 4), ("1", "2", "3"))


def test_to_pgmpy_and_back():
    pytest.importorskip("pgmpy")
    model = ebbnet.to_pgmpy(PLAIN)
    assert model.check_model()
    assert model.get_cpds("class").values[1, 2, 0] == PLAIN.table("class")[2, 0, 1]
    assert_same(ebbnet.from_pgmpy(model), PLAIN)


def test_a_pgmpy_table_may_order_its_parents_states_its_own_way():
    table = pytest.importorskip("pgmpy.factors.discrete").TabularCPD
    model = pytest.importorskip("pgmpy.models").DiscreteBayesianNetwork([("A", "B")])
    model.add_cpds(table("A", 2, [[0.5], [0.5]], state_names={"A": ["x", "y"]}))
    with pytest.raises(ebbnet.InvalidNetwork, match="B has no TabularCPD"):
        ebbnet.from_pgmpy(model)
    model.add_cpds(table("B", 2, [[1, 0], [0, 1]], ["A"], [2], {"A": ["y", "x"], "B": [0, 1]}))
    assert ebbnet.from_pgmpy(model).table("B").tolist() == [[0, 1], [1, 0]]
