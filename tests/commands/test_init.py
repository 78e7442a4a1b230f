import json
from pathlib import Path

import numpy as np
import pytest

import ebbnet
from ebbnet.proposal import propose


def texts(**columns):
    return {name: list(map(str, values)) for name, values in columns.items()}


def arcs(network):
    return {frozenset((p, child)) for child in network.variables for p in network.parents(child)}


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_the_tree_that_made_the_cases_is_found(rng):
    def noisy(bits):
        return bits ^ (rng.random(len(bits)) < 0.15)

    label, a, lone = rng.random((3, 5000)) < 0.5
    b = noisy(a ^ label)
    columns = texts(c=noisy(b), label=label, a=a, d=noisy(b), b=b)
    network = propose(columns, "LABEL").network
    assert all(network.parents(name)[0] == "label" for name in "abcd")
    assert {arc for arc in arcs(network) if "label" not in arc} == set(
        map(frozenset, ["ab", "bc", "bd"])
    )
    backwards = propose(dict(reversed(columns.items())), "label").network
    assert list(map(backwards.parents, "abcd")) == list(map(network.parents, "abcd"))
    assert arcs(propose(texts(a=a, b=noisy(a), lone=lone)).network) == {frozenset("ab")}


def test_tables_are_counts_smoothed_towards_the_table_with_a_parent_fewer():
    network = propose({"y": ["no", "no", "no", "yes"], "x": ["off", "off", "on", ""]}, "y").network
    assert network.table("y").tolist() == pytest.approx([5.5 / 9, 3.5 / 9])
    off = 4.5 / 8
    assert network.table("x")[:, 0].tolist() == pytest.approx([(2 + 5 * off) / 8, off])
    assert network.ess("x").tolist() == [8, 5]


def test_a_value_never_seen_says_nothing_of_the_target(rng):
    label = rng.choice(["common", "rare"], 1000, p=[0.95, 0.05])
    network = propose(texts(label=label, price=[3.5] * 1000, kind=label), "label").network
    posterior = network.query(["label"], {"price": 4, "kind": "new"}).marginals["label"]
    assert list(posterior.values()) == pytest.approx(network.table("label").tolist())


def test_bins_are_round_and_about_equally_full(rng):
    values = rng.lognormal(size=4000)
    edges = propose(texts(x=values), bins=5).network.node("x").edges
    assert np.histogram(values, edges)[0] == pytest.approx([800] * 5, abs=160)
    assert all(edge == float(f"{edge:.2g}") for edge in edges)


def test_nothing_is_impossible_for_not_having_been_seen(rng):
    columns = texts(
        label=rng.choice(["a", "b"], 200),
        price=[0.25] * 200,
        colour=["red"] * 100 + ["Red", "none"] * 50,
        code=rng.integers(1, 4, 200),
        size=rng.normal(size=200),
    )
    network = propose(columns, "label").network
    assert network.states("price") == ("-inf..0.25", "0.25", "0.25..inf")
    assert network.states("colour") == ("none", "red", "(other)")
    later = [
        {"label": "c", "price": price, "colour": "mauve", "code": 9, "size": -1e9}
        for price in (0.1, 0.25, 0.3)
    ]
    assert network.vocabulary.encode(later, print).codes.tolist() == [
        [2, price, 2, 3, 0] for price in range(3)
    ]
    assert network.probabilities.min() > 0


def test_fields_that_cannot_help_are_left_out_with_a_reason(rng):
    columns = texts(
        row=range(300),
        day=[f"2024-01-{n // 10:02}" for n in range(300)],
        user=[f"u{n}" for n in rng.integers(0, 1000, 300)],
        empty=["NA"] * 300,
        weight=[f"{n} kg" for n in rng.integers(50, 70, 300)],
        size=["#DIV/0!", *rng.normal(size=299)],
        skipped=["a"] * 300,
        minute=[n % 100 for n in range(300)],
    )
    proposal = propose(columns, ignore=["Skipped"])
    assert list(proposal.left_out) == ["row", "day", "user", "empty"]
    assert list(proposal.doubts) == ["weight", "size"]
    assert proposal.network.variables == ("weight", "size", "minute")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_init_writes_what_check_and_learn_take(run, suffix):
    run(f"sample clinic.net -n 3000 --missing 0.1 --seed 2 --out ward.{suffix}")
    run(f"init ward.{suffix} --target cancer --rows 1000")
    network = ebbnet.load("ward.net")
    assert network.parents("Xray")[0] == "Cancer"
    assert network.ess("Cancer") == pytest.approx(905, abs=30)
    assert json.loads(run("check ward.toml --json").stdout)["models"][0]["problems"] == []
    assert run(f"learn ward.toml ward.{suffix}").stdout.startswith("3,000 learned")


def test_init_never_replaces_edited_files_unasked(run):
    Path("ward.csv").write_text("a,b\nx,y\n")
    Path("ward.toml").write_text("mine")
    assert "ward.toml exists; add --force" in run("init ward.csv", status=1).stderr
    assert not Path("ward.net").exists()
    assert "no field 'c'; they have a, b" in run("init ward.csv --force --target c", 1).stderr
    assert Path("ward.toml").read_text() == "mine"
