import json
import math
from pathlib import Path

import numpy as np
import pytest

import ebbnet


def learned(path):
    return ebbnet.load(path).probabilities.tolist()


@pytest.mark.parametrize("file", ["cases.csv", "cases.tsv.gz", "cases.jsonl"])
def test_a_sampled_file_teaches_what_its_cases_would(run, file, monkeypatch):
    monkeypatch.setattr("ebbnet.formats.cases.source.BLOCK_BYTES", 5000)
    run("sample clinic.net -n 2000 --missing 0.3 --seed 4 --out by-name.jsonl")
    cases = list(map(json.loads, Path("by-name.jsonl").read_text().splitlines()))
    assert len(cases) == 2000
    assert np.mean([len(case) for case in cases]) == pytest.approx(8 * 0.7, abs=0.1)
    learner = ebbnet.Learner(ebbnet.load("clinic.net"), mss=200, ess=7)
    scores = learner.learn(cases)

    run(f"sample clinic.net -n 2000 --missing 0.3 --seed 4 --out {file}")
    report = json.loads(run(f"learn clinic.net {file} --mss 200 --ess 7 --out o.net --json").stdout)
    assert learned("o.net") == learner.snapshot().probabilities.tolist()
    assert ebbnet.load("o.net").experience.tolist() == learner.snapshot().experience.tolist()
    assert report["learned"] == learner.cases
    assert report["memories"][0]["mean_log_loss"] == pytest.approx(-scores.sum() / learner.cases)


MIXED = """_id,smoker,Cancer,Either,time,_open
a,YES,,,1,
a,no,,,2,
b,maybe,,,3,
c,no,yes,no,4,
c,no,NA,,5,false
d,,?,,6,
e,yes,,,7,true
f,yes
,yes,,,9,
"""


def test_rejects_and_repeats_follow_the_daemons_rules(run):
    Path("mixed.csv").write_text(MIXED)
    result = run("learn clinic.net mixed.csv --mode accumulating --out o.net --rejects r.jsonl")
    assert result.stdout.startswith("3 learned, 1 duplicate, 4 rejected")
    rejects = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
    assert [(reject["line"], reject["code"]) for reject in rejects] == [
        (4, "unknown_state"),
        (5, "impossible_evidence"),
        (7, "empty_case"),
        (9, "bad_request"),
    ]
    assert "line 4: Smoker has no state 'maybe'" in result.stderr
    assert "1 cases were still open" in result.stderr
    assert "not variables: time" in result.stderr
    # Five and five to start with, then two smokers and one other.
    assert ebbnet.load("o.net").table("Smoker")[0] == pytest.approx(7 / 13)


def test_memories_are_scored_side_by_side(run):
    Path("c.csv").write_text("Smoker\nyes\nyes\n")
    line = "learn clinic.net c.csv --mode accumulating --compare fixed,2,accumulating --json"
    losses = {m["memory"]: m["mean_log_loss"] for m in json.loads(run(line).stdout)["memories"]}
    assert list(losses) == ["accumulating", "fixed", "fading 2"]
    assert losses["fixed"] == pytest.approx(math.log(2))
    assert losses["accumulating"] == pytest.approx(-math.log(1 / 2 * 6 / 11) / 2)
    assert losses["fading 2"] == pytest.approx(-math.log(1 / 2 * 3.5 / 6) / 2)


def test_a_target_is_scored_on_what_the_other_fields_predicted(run):
    Path("c.csv").write_text("Smoker,Bronchitis\nyes,yes\nyes,no\n,no\n")
    lines = run("learn clinic.net c.csv --mode fixed --target smoker").stdout.splitlines()
    assert " ".join(lines[2].split()) == "memory log loss Smoker: log loss Brier accuracy"
    chances = np.array([0.6 / 0.9, 0.4 / 1.1])
    log_loss, _, accuracy = map(float, lines[3].split()[2:])
    assert (log_loss, accuracy) == (round(-np.log(chances).mean(), 4), 0.5)


@pytest.mark.parametrize("files", ["my.toml c.csv", "c.csv --config my.toml"])
def test_settings_give_the_network_its_words_and_its_memory(run, files):
    Path("my.toml").write_text("""
        [models.clinic]
        network = "clinic.net"
        mode = "accumulating"
        [models.clinic.variables.Smoker]
        aliases = ["clean_days"]
        edges = [30]
        ess = 2""")
    Path("c.csv").write_text("clean_days\n0\n12.5\n29\n30\n")
    run(f"learn {files} --out o.net")
    assert ebbnet.load("o.net").table("Smoker")[0] == pytest.approx(4 / 6)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn clinic.net absent.csv", "absent.csv: No such file"),
        ("learn c.csv clinic.net", "c.csv: this is not a network"),
        ("learn clinic.net", "give a network and one file of cases"),
        ("learn clinic.net c.csv --out o.net", "no case that could be learned"),
        ("learn clinic.net other.csv", "none of the fields ('a', 'b') is a variable"),
        ("learn clinic.net c.csv --out no/o.net", "there is no folder no"),
        ("learn clinic.net c.csv --out o.txt", "end it in .net"),
        ("learn clinic.net c.csv --rejects c.csv", "c.csv is in use"),
        ("learn clinic.net c.csv --rejects clinic.net", "clinic.net is in use"),
        ("learn clinic.net c.csv --compare slow", "mode cannot be 'slow'"),
        ("learn clinic.net c.csv --encoding klingon", "no encoding 'klingon'"),
        ("sample clinic.net --out cases.xlsx", "use csv, tsv, jsonl"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, line, message):
    Path("c.csv").write_text("Smoker\n\x1b[31mred\n")
    Path("other.csv").write_text("a,b\n1,2\n")
    errors = run(line, status=1).stderr
    assert errors.splitlines()[-1].startswith("error: ")
    assert message in errors.splitlines()[-1]
    assert "\x1b" not in errors
    assert sorted(path.name for path in Path().iterdir()) == ["c.csv", "clinic.net", "other.csv"]


def test_a_state_that_looks_like_a_formula_stays_text_in_a_spreadsheet(run):
    ebbnet.save(ebbnet.Network([ebbnet.Node("A", ["=1+1", "-2", 'a,"b'])]), "odd.net")
    run("sample odd.net --seed 1 --out odd.csv")
    assert set(Path("odd.csv").read_text().splitlines()) == {"A", " =1+1", "-2", '"a,""b"'}
    assert run("learn odd.net odd.csv").stdout.startswith("1,000 learned")
