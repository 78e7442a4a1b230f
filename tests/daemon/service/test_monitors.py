"""Alarms and scores, from the learner to events, status and metrics."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from prometheus_client import generate_latest

from ebbnet import Cases, Learner, Network
from ebbnetd.metrics.models import ModelCollector
from ebbnetd.service.readings import reading_of
from tests.brokers.waiting import until
from tests.daemon.harness import GARDEN, Run, live, same_bits
from tests.daemon.networks import IMPOSSIBLE

*SAME, HEAT = map(GARDEN.node, GARDEN.variables)
HEATWAVE = Network([*SAME, replace(HEAT, table=[0.05, 0.15, 0.8])])
SHIFTING = np.concatenate([GARDEN.sample(4000, seed=3), HEATWAVE.sample(1500, seed=4)])


def by_name(rows):
    return list(GARDEN.vocabulary.decode(Cases(rows)))


@pytest.fixture
async def daemon(tmp_path):
    async with live(tmp_path, model={"learning": {"targets": ["Rain"]}}) as daemon:
        registry = daemon.service.links.instruments.registry
        registry.register(ModelCollector(lambda: [reading_of(daemon.service)]))
        yield daemon


async def test_a_change_is_named_in_events_status_and_metrics(daemon):
    await daemon.publish(by_name(SHIFTING))
    (event,) = await until(lambda: [e for e in daemon.heard("events") if e["event"] == "alarm"])
    assert event["variable"] == "Heat" and 3700 < event["since"] < event["case"] < 4500
    (alarm,) = (await daemon.control("status"))["alarms"]
    assert (alarm["variable"], alarm["case"]) == ("Heat", event["case"])
    alarms = [daemon.metric("ebbnet_drift_alarms_total", variable=v) for v in GARDEN.variables]
    assert alarms == [0, 0, 0, 1]


async def test_scores_agree_with_sums_by_hand(daemon):
    await daemon.control("set", mode="fixed", score_every=1)
    await daemon.publish([{"Rain": "yes", "Sprinkler": "on"}] * 3)
    rain = 0.02 / (0.02 + 0.32)
    assert daemon.metric("ebbnet_score_cases_total") == 3
    assert daemon.metric("ebbnet_score_log_loss_total") == pytest.approx(-3 * np.log(0.02))
    for name, value in {"log_loss": -3 * np.log(rain), "correct": 0, "cases": 3}.items():
        total = daemon.metric(f"ebbnet_score_target_{name}_total", variable="Rain")
        assert total == pytest.approx(value)
    assert daemon.metric("ebbnet_score_calibration_happened_total", variable="Rain", bin="0.1") == 3


async def test_a_reject_names_the_zero_and_the_lifted_case_is_then_learned(daemon):
    case = IMPOSSIBLE | {"_id": "x"}
    (reason,) = (await daemon.publish([case]))["reasons"]
    assert "Grass=wet" in reason and "lift_zeros" in reason
    await daemon.control("set", variables={"Grass": {"lift_zeros": True}})
    assert (await daemon.publish([case]))["learned"] == 1
    assert (await daemon.control("status"))["uninformed"] == ["Heat"]


async def test_the_docs_list_every_metric(daemon):
    page = (Path(__file__).parents[3] / "docs/metrics.md").read_text()
    lines = generate_latest(daemon.service.links.instruments.registry).decode().splitlines()
    names = [line.split()[2] for line in lines if line.startswith("# TYPE ebbnet_")]
    assert len(names) > 30 and [name for name in names if f"`{name}`" not in page] == []


def test_auto_monitors_and_a_chosen_baseline_survive_a_crash(tmp_path):
    settings = {"mode": "auto", "targets": ["Rain"]}
    expected = Learner(GARDEN, **settings)
    expected.learn(SHIFTING[:1000])
    frozen = expected.snapshot()
    expected.learn(SHIFTING[1000:4010])
    expected.set_baseline(frozen)
    expected.learn(SHIFTING[4010:])
    with Run(tmp_path, **settings) as run:
        run.learn(SHIFTING[:1000])
        run.control("snapshot")
        run.learn(SHIFTING[1000:4010])
        run.writer.finish()
        run.control("set", baseline=1000)
        run.folder.archive.delete([run.folder.archive.find("version", 1000)])
        run.journal(SHIFTING[4010:])
    with Run(tmp_path, **settings) as run:
        run.writer.catch_up()
        engine = run.writer.ledger.learners.engine
        assert same_bits(run.snapshot(), expected.snapshot())
        assert engine.scores().as_dict() == expected.scores().as_dict()
        assert engine.alarms == expected.alarms != []
