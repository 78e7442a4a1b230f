"""The two worked examples, from the files in examples/."""

import asyncio
import json
import random
import re
import shutil
from pathlib import Path

import pytest

import ebbnet
from ebbnetd.client import Client
from ebbnetd.transports import Broker, Message, connect
from tests.brokers.daemons import EBBNET, Daemon, run
from tests.brokers.fixtures import on
from tests.brokers.payments import DAY, RATE, START, payments
from tests.brokers.waiting import until

ROOT = Path(__file__).parents[2]


def example(name, folder, model):
    """Its settings, under a name and with topics that no other test uses."""
    text = (ROOT / f"examples/{name}.toml").read_text()
    assert text in (ROOT / f"docs/{name}.md").read_text()
    text = re.sub(
        r'topic = "(\w+)', rf'topic = "{model}\1', text.replace(f"s.{name}", f"s.{model}")
    )
    shutil.copy(ROOT / f"examples/{name}.net", folder)
    (folder / "ebbnet.toml").write_text(text)
    return folder / "ebbnet.toml"


def message(topic, payload):
    return Message(topic, (payload if isinstance(payload, str) else json.dumps(payload)).encode())


def plant(model, cycles, unavailable_from, drifting_from):
    """Each cycle's readings, and the power meter's report that follows them."""
    chance, network = random.Random(1), ebbnet.load(ROOT / "examples/plant.net")
    for cycle, (power, fan, vibration, _) in enumerate(network.sample(cycles, seed=1).tolist()):
        oil = chance.gauss(40 + 10 * power, 5) + 0.05 * max(cycle - drifting_from, 0)
        readings = {
            "zigbee2mqtt/press/oil": {"temperature": round(oil, 1), "battery": 97},
            "stat/fan/POWER": ["OFF", "ON"][fan],
        }
        if cycle < unavailable_from:
            readings["zigbee2mqtt/press/vibration"] = {"strength": [8, 41, 90][vibration]}
        elif cycle == unavailable_from:
            readings["zigbee2mqtt/press/vibration"] = "unavailable"
            readings["zigbee2mqtt/press/vibration/availability"] = {"state": "offline"}
        report = {"Time": "2024-01-01T12:00:00", "ENERGY": {"Power": [35, 900, 2100][power]}}
        sent = [message(model + topic, payload) for topic, payload in readings.items()]
        yield sent, message(f"{model}tele/press/SENSOR", report)


@on("iotcore", "mosquitto")
async def test_the_alarm_names_the_drifting_sensor(tmp_path, broker, model):
    config = example("plant", tmp_path, model)
    async with (
        Daemon(tmp_path, "--config", config, "--broker", broker.url) as daemon,
        Client(model, broker.url) as client,
        connect(Broker(broker.url)) as devices,
    ):
        for cycle, (readings, report) in enumerate(plant(model, 600, 150, 300), 1):
            await devices.publish(readings)
            await devices.publish([report])
            while cycle % 20 == 0 and (await client.control("status"))["cases"] < cycle:
                pass  # so that no topic gets far ahead of another
        status = await client.control("status")
        assert (status["learned"], status["rejected"]) == (600, 0)
        assert {alarm["variable"] for alarm in status["alarms"]} == {"Oil"}
        assert 300 < status["alarms"][0]["case"] < 550
        assert daemon.metric("ebbnet_score_variable_cases_total", variable="Vibration") == 150
        assert daemon.metric("ebbnet_assembly_total", event="sampled") == 600


@on("iotcore", "mosquitto")
async def test_a_plant_can_be_recorded_before_it_has_a_network(tmp_path, broker, model):
    config, out = example("plant", tmp_path, model), tmp_path / "cases.jsonl"
    (tmp_path / "plant.net").unlink()
    flags = ["--config", config, "--broker", broker.url, "--out", out, "--cases", 100]
    recording = asyncio.create_task(run(*EBBNET, "record", *flags, "--seconds", 60))
    async with connect(Broker(broker.url)) as devices:
        for readings, report in plant(model, 10_000, 10_000, 10_000):
            await devices.publish([*readings, report])
            if (await asyncio.wait([recording], timeout=0.005))[0]:
                break
    assert "Wrote 100 cases" in (await recording).stdout
    assert (await run(*EBBNET, "init", out, "--out", tmp_path / "new.net")).returncode == 0
    assert set(ebbnet.load(tmp_path / "new.net").variables) == {"Oil", "Fan", "Vibration", "Power"}


@on("noida", "kafka")
async def test_the_fraud_rate_is_learned_from_late_chargebacks_across_a_kill(
    tmp_path, broker, model
):
    config, pairs = example("fraud", tmp_path, model), list(payments(40_000, days=120))
    topics = [f"{model}payments.{name}" for name in ("authorised", "chargebacks")]
    end = pairs[-1][0]["authorised_at"]
    events = [(one["authorised_at"], topics[0], one) for one, _ in pairs]
    events += [(one["reported_at"], topics[1], one) for _, one in pairs if one]
    events = sorted((event for event in events if event[0] <= end), key=lambda event: event[0])
    messages = [message(topic, payload) for _, topic, payload in events]
    heard_until = max(time for time, topic, _ in events if topic == topics[1])
    settled = [pair for pair in pairs if pair[0]["authorised_at"] <= heard_until - 30_000 * DAY]
    flagged = []
    async with (
        Daemon(tmp_path, "--config", config, "--broker", broker.url) as daemon,
        Client(model, broker.url) as client,
        connect(Broker(broker.url)) as bank,
    ):
        await bank.listen([f"ebbnet.{model}.predictions"], flagged.append)
        await bank.publish(messages[:25_000])
        await until(lambda: daemon.metric("ebbnet_cases_total", outcome="learned"), every=0.05)
        daemon.kill()
        await bank.publish(messages[25_000:])
        await daemon.start()
        await until(lambda: daemon.metric("ebbnet_version_cases") >= len(settled), 60, 0.1)
        status, table = (
            await client.control("status"),
            await client.control("table", variable="Fraud"),
        )
        await until(lambda: any(json.loads(m.payload)["time"] > START + 119 * DAY for m in flagged))
    assert (status["learned"], status["rejected"]) == (len(settled), 0)
    assert table["table"][1] == pytest.approx(RATE, rel=0.1)
    frauds = {payment["payment"]["id"] for payment, chargeback in pairs if chargeback}
    assert table["table"][1] == pytest.approx(sum(bool(c) for _, c in settled) / len(settled), 0.03)
    opened = [one for m in flagged if (one := json.loads(m.payload))["outcome"] == "opened"]
    assert sum(one["id"] in frauds for one in opened) > 0.3 * len(opened) > 30
