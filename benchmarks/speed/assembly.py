"""What assembling and predicting cost, beside the same cases sent whole to a model without them.

    python -m benchmarks.speed assembly [joins] [sensors] [lags] [predictions]

A model's whole service runs in this process, journal and all, and is handed its messages with no
broker between. Each message is one case or part, in JSON. Times are for each message.
"""

import asyncio
import gc
import random
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import structlog

from benchmarks.served import sampled_cases
from benchmarks.speed.table import speed
from benchmarks.support import load
from ebbnetd.assembly.settings import Assembly, Predictions
from ebbnetd.service.daemon import SWITCH_SECONDS
from ebbnetd.settings import load_settings
from ebbnetd.transports import Batch
from tests.brokers.payments import payments
from tests.daemon.harness import live

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN_TOPIC = "ebbnet/garden/cases"
COUNT, AT_ONCE = 100_000, 2000


def lines(*parts):
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    sys.setswitchinterval(SWITCH_SECONDS)
    for part in (joins, sensors, lags, predictions):
        if not parts or part.__name__ in parts:
            yield from part()


def joins():
    """Three quarters of the payments expire, and are learned, as later ones come."""
    network, model = _example("fraud")
    pairs = list(payments(COUNT, days=120))
    parts = [(one["authorised_at"], "payments.authorised", one) for one, _ in pairs]
    parts += [(one["reported_at"], "payments.chargebacks", one) for _, one in pairs if one]
    parts = [part[1:] for part in sorted(parts, key=lambda part: part[0])]
    whole = [
        {"_id": one["payment"]["id"], "Amount": one["payment"]["amount"], "Channel": one["channel"]}
        | {"Abroad": one["card"]["abroad"], "Fraud": "yes" if chargeback else "no"}
        for one, chargeback in pairs
    ]
    plain = _seconds(network, _on_own_topic(whole), learning=model["learning"])
    joined = _seconds(network, parts, **model | {"predictions": None})
    yield speed("Join the fraud example's two topics", joined, "whole cases", plain)
    predicted = _seconds(network, parts, **model)
    yield speed("The same, and publish the likely frauds", predicted, "whole cases", plain)


def sensors():
    network, model = _example("plant")
    chance, readings, whole = random.Random(1), [], []
    for power, fan, vibration, _ in network.sample(COUNT // 4, seed=1).tolist():
        case = {
            "Oil": round(chance.gauss(40 + 10 * power, 5), 1),
            "Fan": ["OFF", "ON"][fan],
            "Vibration": [8, 41, 90][vibration],
            "Power": [35, 900, 2100][power],
        }
        whole += [case] * 4
        readings += [
            ("zigbee2mqtt/press/oil", {"temperature": case["Oil"], "battery": 97}),
            ("stat/fan/POWER", msgspec.Raw(case["Fan"].encode())),
            ("zigbee2mqtt/press/vibration", {"strength": case["Vibration"]}),
            ("tele/press/SENSOR", {"ENERGY": {"Power": case["Power"]}}),
        ]
    ours, plain = _seconds(network, readings, **model), _seconds(network, _on_own_topic(whole))
    yield speed("Sample the plant example's four sensors", ours, "whole cases", plain)


def lags():
    network, cases = load("alarm"), _alarm_cases(COUNT // 2)
    ours = _seconds(network, cases, assembly=Assembly(previous={"HRBP": "HR"}))
    yield speed("Fill in a previous value, alarm", ours, "without", _seconds(network, cases))


def predictions():
    network, cases, learning = load("alarm"), _alarm_cases(COUNT // 2), {"targets": ["HR"]}
    plain = _seconds(network, cases, learning=learning)
    for work, wanted, some in (
        ("the surprising cases", Predictions(surprise=20), cases),
        ("every case", Predictions(), cases[: COUNT // 20]),
    ):
        ours = _seconds(network, some, learning=learning, predictions=wanted)
        yield speed(f"Publish a prediction for {work}, alarm", ours, "without", plain)


def _example(name):
    model = load_settings(EXAMPLES / f"{name}.toml").model()
    keys = ("learning", "sources", "assembly", "predictions")
    return model.load(), {key: getattr(model, key) for key in keys}


def _alarm_cases(count):
    return _on_own_topic(sampled_cases(count, seed=1))


def _on_own_topic(cases):
    return [(OWN_TOPIC, case) for case in cases]


def _seconds(network, messages, **model):
    """From the first message until the last has been learned, or is held; for each message."""
    topics = [topic for topic, _ in messages]
    payloads = [msgspec.json.encode(content) for _, content in messages]
    parts = [slice(at, at + AT_ONCE) for at in range(0, len(topics), AT_ONCE)]
    batches = [Batch(payloads[p], topics[p], [None] * len(topics[p]), {}, list) for p in parts]

    async def stream(folder):
        async with live(folder, network, model) as served:
            gc.freeze()  # as the daemon does, and so that our own messages cost it nothing
            started = time.perf_counter()
            for batch in batches:
                served.broker._batches.put_nowait(batch)
            await served.publish([])
            seconds = time.perf_counter() - started
            assert not served.heard("rejects"), served.heard("rejects")[0]
            return seconds / len(topics)

    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(stream(Path(folder)))
