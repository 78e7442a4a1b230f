"""Sources, sensors and derived variables, through `record`, `init` and `learn`."""

import json
import random
from pathlib import Path

import pytest

import ebbnet
from ebbnet import Network, Node
from tests.commands.conftest import run as run

MONDAY = 1_704_067_200  # 2024-01-01, UTC
HEAD = '[models.m]\nnetwork = "clinic.net"\n'
ROOMS = """
[[models.m.sources]]
topic = "home/+/+"
role = "reading"
key = "$topic.1"
variable = "$topic.-1"
[models.m.assembly]
every = "10s"
stale = "25s"
"""


def dump(*messages):
    lines = (json.dumps({"topic": t, "payload": p, "time": MONDAY + at}) for at, t, p in messages)
    Path("dump.jsonl").write_text("\n".join(lines))


def lines_of(file):
    return list(map(json.loads, Path(file).read_text().splitlines()))


def recorded(run, settings, *messages):
    Path("m.toml").write_text(HEAD + settings)
    dump(*messages)
    run("record --config m.toml --messages dump.jsonl --out cases.jsonl")
    return lines_of("cases.jsonl")


def test_a_clock_samples_each_keys_fresh_values(run):
    messages = [(1, "home/a/lamp", "ON"), (2, "home/a/heat", "21.5"), (3, "home/b/lamp", "OFF")]
    messages += [
        (12, "home/a/heat", "22"),
        (13, "home/b/lamp", "unavailable"),
        (999, "home/c/x", 1),
    ]
    cases = recorded(run, ROOMS, *messages)
    assert [(case.pop("_time") - MONDAY, case.pop("_key"), case) for case in cases] == [
        (10, "a", {"lamp": "ON", "heat": 21.5}),
        (10, "b", {"lamp": "OFF"}),
        (20, "a", {"lamp": "ON", "heat": 22}),
        (30, "a", {"heat": 22}),
    ]


def test_unchanged_readings_are_thinned(run):
    messages = [(at, "home/a/lamp", "OFF" if at < 95 else "ON") for at in range(1, 125, 5)]
    cases = recorded(run, ROOMS + 'thin = "1m"', *messages)
    assert [(c["_time"] - MONDAY, c["lamp"]) for c in cases] == [
        (10, "OFF"),
        (70, "OFF"),
        (100, "ON"),
    ]


@pytest.mark.parametrize(
    "time", [MONDAY + 5400, (MONDAY + 5400) * 1000, "2024-01-01T01:30:00Z", "2023-12-31T20:30:00"]
)
def test_paths_times_and_the_calendar(run, time):
    settings = """
    [[models.m.sources]]
    topic = "a/#"
    fields = { x = "deep.list.1", y = "dotted.name", z = "absent.too" }
    id = "$topic.1"
    time = "at"
    [models.m.assembly]
    zone = "America/New_York"
    hour = "hour"
    weekday = "day"
    """
    payload = {"deep": {"list": [0, 7]}, "dotted.name": True, "at": time}
    assert recorded(run, settings, (0, "a/17/c", payload), (0, "b", payload)) == [
        {"x": 7, "y": True, "hour": 20.5, "day": "Sunday", "_id": "17", "_time": MONDAY + 5400}
    ]


def test_bad_messages_are_rejected_with_their_cause_and_the_rest_learned(run):
    source = '[[models.m.sources]]\ntopic = "t"\nfields = { Smoker = "a.b" }\ntime = "at"\n'
    Path("m.toml").write_text(HEAD + source)
    good = {"a": {"b": "yes"}, "at": MONDAY}
    payloads = ["{broken", good | {"at": "noon"}, good | {"at": "2999-01-01"}, {"a": {"b": "yes"}}]
    payloads += [good | {"a": {"b": "maybe"}}, good | {"a": 1}, [good, good]]
    dump(*((0, "t", payload) for payload in payloads))
    assert run("learn m.toml dump.jsonl --rejects r.jsonl").stdout.startswith("2 learned")
    causes = ["not valid JSON", "not a time", "future", "no time at at", "no state", "fields a.b"]
    for cause, reject in zip(causes, lines_of("r.jsonl"), strict=True):
        assert cause in reject["reason"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('assembly.expire = "soon"', '"30d"'),
        ('assembly.zone = "Mars/Olympus"', "time zone"),
        ('assembly.default = { Smoker = "maybe" }', "no state"),
        ('assembly.previous = { Smoker = "Smoker" }', "of its own"),
        ('assembly.hour = "Smoker"', "no state"),
        ('sources = [{ topic = "t", role = "reading" }]', "assembly.every"),
        ('sources = [{ topic = "t", role = "first", id = "i" }]', '"label"'),
        ('sources = [{ topic = "t", role = "label" }]', "`id`"),
        ('sources = [{ topic = "t", fields = { Nose = "n" } }]', "Nose"),
        ('sources = [{ topic = "t", id = "$what" }]', "$topic.N"),
        ('sources = [{ topic = "#" }]', "would take in"),
        ('sources = [{ topic = "a/b#" }]', "last level"),
        ("predictions.probability = { Cancer = { yes = 0.5 } }", "`targets`"),
        ('keyed = true\nsources = [{ topic = "t" }]\n[fleet]', "cannot have `sources`"),
        ('sources = [{ topic = "a/+" }]\n[broker]\nurl = "kafka://h:1"', "no wildcards"),
    ],
)
def test_settings_that_cannot_work_are_refused(run, settings, cause):
    Path("m.toml").write_text(HEAD + settings)
    assert cause in run("check m.toml", status=1).stderr


def test_a_late_label_is_scored_on_the_prediction_from_its_opening(run):
    rows = ["a,true,,no", *["x%d,,yes,no" % n for n in range(50)], "a,,yes,"]  # noqa: UP031
    Path("c.csv").write_text("\n".join(["_id,_open,Smoker,Asia", *rows]))
    line = "learn clinic.net c.csv --target Smoker --mode accumulating --compare fixed --json"
    memories = json.loads(run(line).stdout)["memories"]
    brier = [memory["targets"]["Smoker"]["mean_brier"] for memory in memories]
    # Five and five to start with. Had `a` been scored when it closed, it would have cost little.
    expected = (sum(2 * (5 / (10 + n)) ** 2 for n in range(50)) + 0.5) / 51
    assert brier == pytest.approx([expected, 0.5])


def test_predictions_agree_with_queries(run):
    clinic = ebbnet.load("clinic.net")
    cases = list(clinic.vocabulary.decode(ebbnet.Cases(clinic.sample(100, seed=1, missing=0.2))))
    cases.append({"Cancer": "yes", "Either": "no", "Asia": "no"})
    Path("c.jsonl").write_text("\n".join(map(json.dumps, cases)))
    run("learn clinic.net c.jsonl --mode fixed --target Bronchitis --predictions p.jsonl")
    *predictions, impossible = lines_of("p.jsonl")

    def without(case, name):
        return clinic.query([name], {n: s for n, s in case.items() if n != name}).marginals[name]

    for version, (case, one) in enumerate(zip(cases[:-1], predictions, strict=True), 1):
        assert (one["version"], one["outcome"]) == (version, "learned")
        assert one["targets"]["Bronchitis"] == pytest.approx(without(case, "Bronchitis"))
        assert one["surprise"] == pytest.approx(-clinic.query(None, case).log_evidence)
        least = min(without(case, name)[state] for name, state in case.items())
        worst = one["worst"]
        assert worst["probability"] == pytest.approx(least)
        assert without(case, worst["variable"])[worst["state"]] == pytest.approx(least)
    assert (impossible["outcome"], impossible["surprise"]) == ("impossible", None)
    assert impossible["worst"]["variable"] in ("Cancer", "Either")

    Path("m.toml").write_text(HEAD + 'mode = "fixed"\npredictions.surprise = 4')
    run("learn m.toml c.jsonl --predictions p.jsonl")
    surprising = [one["version"] for one in predictions if one["surprise"] >= 4]
    assert [one["version"] for one in lines_of("p.jsonl")] == [*surprising, 101]


@pytest.mark.parametrize("patterned", [True, False])
def test_init_proposes_a_lag_and_the_hour_only_where_they_help(run, patterned):
    chance, rows, busy = random.Random(0), ["when,noise,busy"], False
    for hour in range(2000):
        keeps = patterned and chance.random() < 0.5
        busy = busy if keeps else chance.random() < (0.9 if patterned and hour % 24 > 11 else 0.1)
        rows.append(f"{MONDAY + 3600 * hour},{chance.choice('ab')},{busy}")
    Path("shop.csv").write_text("\n".join(rows))
    run("init shop.csv --target busy")
    derived = {"previous_busy", "hour"} if patterned else set()
    assert set(ebbnet.load("shop.net").variables) == {"noise", "busy", *derived}
    result = run("learn shop.toml shop.csv --json")
    assert json.loads(result.stdout)["learned"] == 2000
    assert "say nothing" not in result.stderr


def test_a_pile_in_an_end_bin_is_warned_of_once(run):
    heat = Node("heat", ["low", "mid", "high"], edges=[-99, 10, 20, 99])
    rare = Node("leak", ["none", "some", "much"], table=[0.9, 0.09, 0.01], edges=[0, 1, 2, 9])
    ebbnet.save(Network([heat, rare]), "n.net")
    Path("c.csv").write_text("heat,leak\n" + "5,0\n15,0\n25,0\n" * 700)
    assert "bin" not in run("learn n.net c.csv").stderr
    Path("c.csv").write_text("heat,leak\n" + "25,0\n" * 3000)
    warnings = run("learn n.net c.csv").stderr
    assert warnings.count("100% of the latest values of heat fall in its highest bin") == 1
