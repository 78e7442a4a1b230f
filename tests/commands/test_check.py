import json
import subprocess
import sys
from pathlib import Path

import pytest

import ebbnet
from ebbnet import Network, Node


def test_a_sound_network_is_described(run):
    (report,) = json.loads(run("check clinic.net --json").stdout)["models"]
    sizes = [report[key] for key in ("variables", "arcs", "entries", "rows", "problems")]
    assert sizes == [8, 8, 36, 18, []]
    assert report["costs"]["no evidence"]["entries"] > 0
    assert (
        "Either: yes, no; given Tuberculosis, Cancer" in run("check clinic.net --variables").stdout
    )


def test_problems_name_their_variables(run):
    nodes = [
        Node("Never", ["a", "b"], table=[1, 0]),
        Node("Unseen", ["a", "b", "c"], ["Never"], [[1, 1, 0], [1, 1, 1]]),
        Node("Alone", ["x", "X"]),
    ]
    ebbnet.save(Network(nodes), "odd.net")
    (report,) = json.loads(run("check odd.net --json").stdout)["models"]
    assert [problem[:20] for problem in report["problems"]] == [
        "Never: a state has p",
        "Unseen: zeros are ne",
        "Alone: no arc leads ",
        "Alone: some states d",
    ]


def test_a_network_too_dense_for_the_deadline_says_so(run):
    def parents(x, y):
        return [f"n{x - 1}_{y}"] * (x > 0) + [f"n{x}_{y - 1}"] * (y > 0)

    grid = [Node(f"n{x}_{y}", list("abcd"), parents(x, y)) for x in range(16) for y in range(16)]
    ebbnet.save(Network(grid), "grid.net")
    assert "some answers will be approximate" in run("check grid.net").stdout


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("mms = 3", "no setting 'mms'"),
        ("variables.Smokr.mss = 30", "did you mean Smoker?"),
        ("variables.Smoker.edges = [1, 2]", "Smoker has the states yes, no"),
    ],
)
def test_bad_settings_fail_the_check(run, setting, message):
    Path("my.toml").write_text(f'[models.a]\nnetwork = "clinic.net"\n{setting}\n')
    assert message in run("check my.toml", status=1).stderr


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'numba', 'ebbnet', 'aiokafka', 'aiomqtt'} & sys.modules.keys()"
    program = f"import sys, ebbnetd.cli; sys.exit(sorted({heavy}) or None)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stderr == b""
