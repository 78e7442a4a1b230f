import json
from pathlib import Path

import pytest

from ebbnet import Cases, Network, Node
from ebbnetd.plots.answer import draw_answer, read_answers
from ebbnetd.plots.drawing import picture
from ebbnetd.plots.entry import read_entry
from ebbnetd.service.stopped import StoppedModel
from ebbnetd.store.folder import StateFolder
from tests.daemon.harness import Run

pytest.importorskip("matplotlib")

SHOP = Network(
    [Node("Day", ["week", "end"]), Node("Spend", ["$1 to $5", "_more"], ["Day"], experience=10)]
)


@pytest.fixture
def state(run):
    with Run(Path("state"), SHOP, mode="accumulating") as model:
        for spend in ("$1 to $5", "_more"):
            cases: Cases = SHOP.vocabulary.encode([{"Day": "end", "Spend": spend}] * 10, print)
            model.learn(cases.codes)
            model.control("snapshot")
        model.writer.finish()


def test_an_entry_follows_the_stored_versions(state):
    with StateFolder(Path("state")) as folder:
        ask = StoppedModel(folder, print).control
        course = read_entry(ask, "spend=$1 to $5", ["day=END"], None)
    assert (course.title, course.versions) == ("P(Spend | Day = end)", [0, 10, 20])
    assert course.values[:, 0, 0].tolist() == pytest.approx([0.5, 0.75, 0.5])
    assert course.values[1, 1:, 0].tolist() == pytest.approx([0.544, 0.909], abs=1e-3)


def test_the_picture_names_the_states_as_they_are(run, state):
    run("plot entry Spend --given Day=end --state state --out spend.svg")
    drawn = Path("spend.svg").read_text()
    assert "<!-- $1 to $5 -->" in drawn and "<!-- _more -->" in drawn


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("entry Spend --state state", "name each of its parents, as in --given Day=week"),
        ("entry Day=noon --state state", "Day has no state 'noon'"),
        ("entry Day --state state --out a.gif", "end it in .png"),
        ("answer clinic.net", "pipe in the output of `ebbnet query"),
    ],
)
def test_a_mistake_draws_nothing(run, state, line, message):
    assert message in run(f"plot {line}", status=1).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["clinic.net", "state"]


def test_an_answer_is_drawn_step_by_step(tmp_path):
    def reply(ms, yes, error):
        fields = {"elapsed_ms": ms, "error_estimate": error, "method": "x", "exact": not error}
        return json.dumps({"marginals": {"A": {"yes": yes, "no": 1 - yes}}, **fields}).encode()

    with picture(tmp_path / "a.png") as axes:
        draw_answer(axes, read_answers([reply(1, 0.5, 0.2), reply(4, 0.25, 0)]), "a")
    drawn = [line.get_xydata().tolist() for line in axes.lines]
    assert drawn == [[[1, 0.5], [4, 0.25]], [[1, 0.5], [4, 0.75]], [[1, 0.2], [4, 0]]]


def test_what_query_prints_can_be_plotted(run):
    asked = run("query Cancer --network clinic.net --deadline-ms 5000 --progress --json")
    Path("answers.jsonl").write_text(asked.stdout)
    run("plot answer answers.jsonl")
    assert Path("answer.png").read_bytes().startswith(b"\x89PNG")
