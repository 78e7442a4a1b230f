import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ebbnet
from ebbnet import Network, Node
from tests.shared_data import NETWORKS, shared

SUFFIXES = [".net", ".bif", ".xdsl"]
names = st.text(min_size=1, max_size=6) | st.sampled_from(
    ["node", "table", "a", "A", "a_", "a b", "1", "01", "//", "%", '"', "\\", "x1", "lymph_node"]
)


@st.composite
def networks(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    nodes = []
    for name in draw(st.lists(names, min_size=1, max_size=4, unique=True)):
        states = draw(st.lists(names, min_size=2, max_size=3, unique=True))
        parents = [node for node in nodes[::-1] if draw(st.booleans())]
        rows = [len(parent.states) for parent in parents]
        experience = np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows) * 100)
        inner = sorted(rng.normal(size=len(states) - 1))
        nodes.append(
            Node(
                name,
                states,
                [parent.name for parent in parents],
                rng.random((*rows, len(states))) ** 40,
                draw(st.sampled_from([None, experience])),
                draw(st.sampled_from([None, [-np.inf, *inner, np.inf]])),
                draw(st.sampled_from([None, [*inner, 7.0]])),
            )
        )
    return Network(draw(st.permutations(nodes)), draw(names))


def assert_same(loaded, network):
    assert sorted(loaded.variables) == sorted(network.variables)
    for variable in network.variables:
        got, wanted = loaded.node(variable), network.node(variable)
        assert (got.states, got.parents) == (wanted.states, wanted.parents)
        assert (got.edges, got.values) == (wanted.edges, wanted.values)
        np.testing.assert_array_equal(got.table, wanted.table)
        np.testing.assert_array_equal(loaded.ess(variable), network.ess(variable))


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(network=networks())
def test_every_name_and_bit_survives(tmp_path_factory, suffix, network):
    path = tmp_path_factory.getbasetemp() / f"saved{suffix}"
    ebbnet.save(network, path)
    loaded = ebbnet.load(path)
    assert_same(loaded, network)
    assert (loaded.name, loaded.variables) == (network.name, network.variables)


@pytest.mark.parametrize("name", NETWORKS)
def test_public_networks_survive(tmp_path, name):
    network = ebbnet.load(shared(f"networks/{name}.bif.gz"))
    ebbnet.save(network, tmp_path / "saved.net")
    assert_same(ebbnet.load(tmp_path / "saved.net"), network)


COIN = Network([Node("Coin", ["heads up", "tails"], table=[0.25, 0.75])])


def test_gz_compresses(tmp_path):
    ebbnet.save(COIN, tmp_path / "coin.net.gz")
    assert b"(0.25 0.75)" in gzip.decompress((tmp_path / "coin.net.gz").read_bytes())


def test_a_state_renamed_in_the_file_keeps_its_new_name(tmp_path):
    path = tmp_path / "coin.net"
    ebbnet.save(COIN, path)
    path.write_text(path.read_text().replace('"heads_up"', '"face"'))
    assert ebbnet.load(path).states("Coin") == ("face", "tails")


def test_a_failed_save_leaves_the_older_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "coin.net"
    path.write_text("older")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        ebbnet.save(COIN, path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("coin.net", "older")]


def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "coin.net", tmp_path / "link.net"
    path.touch(0o600)
    link.symlink_to(path)
    ebbnet.save(COIN, link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert_same(ebbnet.load(path), COIN)


def test_an_unknown_suffix_lists_the_known(tmp_path):
    with pytest.raises(ebbnet.InvalidSetting, match=r"end it in \.net"):
        ebbnet.save(COIN, tmp_path / "coin.json")


@pytest.mark.parametrize(
    ("numbers", "complaint"),
    [
        ({"table": [[1, 0], [-1, 2]]}, "the table of B needs finite"),
        ({"table": [[np.nan, 1], [1, 0]]}, "the table of B needs finite"),
        ({"table": [[0, 0], [1, 0]]}, "row 1 of the table of B sums"),
        ({"table": [[1, 0], [1e308, 1e308]]}, "row 2 of the table of B sums"),
        ({"experience": [1, -1]}, "the experience of B needs finite"),
        ({"experience": np.inf}, "the experience of B needs finite"),
    ],
)
def test_bad_numbers_are_laid_to_their_own_node(numbers, complaint):
    nodes = [Node("A", ["a", "b"]), Node("B", ["a", "b"], ["A"], **numbers), Node("C", ["a", "b"])]
    with pytest.raises(ebbnet.InvalidNetwork, match=complaint):
        Network(nodes)
