"""Whatever is sent, a request gets one reply that is not `internal`, and the tables stay sound."""

import random

import msgpack
import numpy as np
import pytest

from ebbnetd.protocol.requests import OPERATIONS
from ebbnetd.transports import Message
from tests.brokers.waiting import until
from tests.daemon.harness import Run, live, same_bits

VALUES = [
    *(None, True, False, 0, 1, 3, -1, 2**63, 0.5, 1e308, 1e-320, float("nan"), float("inf")),
    *("", "Rain", "yes", "auto", "fixed", "net", "\0", "é" * 300, b"\xff", msgpack.ExtType(1, b"")),
    *([], {}, ["Rain"], [1, 2], {"Rain": "yes"}, {1: 2}),
]
NAMES = ["Rain", "Heat", "yes", "mss", "ess", "mode", "rows", "given", "frozen", "intervals"]
QUERY = [
    "targets",
    "evidence",
    "deadline_ms",
    "method",
    "version",
    "joint",
    "credible",
    "key",
    "id",
]
SETTINGS = ["mode", "ess", "mss", "floor", "variables", "targets", "lift_zeros", "baseline", "self"]


def value(chance, depth=3):
    kind = chance.random() if depth else 1
    if kind < 0.3:
        return {chance.choice(NAMES): value(chance, depth - 1) for _ in range(chance.randint(1, 2))}
    return [value(chance, depth - 1)] if kind < 0.4 else chance.choice(VALUES)


def request(chance):
    op = chance.choice([None] * 6 + ["set"] * 6 + list(OPERATIONS))
    names = {None: QUERY, "set": SETTINGS}.get(op) or OPERATIONS[op].__struct_fields__
    fields = {name: value(chance) for name in chance.sample(names, chance.randint(1, 2))}
    payload = msgpack.packb(fields | {"op": op} if op else {"targets": ["Rain"]} | fields)
    if chance.random() < 0.1:
        at = chance.randrange(len(payload))
        payload = payload[:at] + chance.randbytes(1) + payload[at + 1 :]
    return Message(f"ebbnet/garden/{'control' if op else 'queries'}", payload)


@pytest.mark.parametrize("seed", range(2))
async def test_no_request_goes_unanswered_or_harms_the_model(tmp_path, seed):
    chance = random.Random(seed)
    async with live(tmp_path) as daemon:
        replies = daemon.broker.heard["ebbnet/garden/replies"]
        for sent in range(100, 2001, 100):
            daemon.broker.feed({"Rain": "yes", "Heat": 3})
            for _ in range(100):
                daemon.service.deliver(request(chance))
            await until(lambda sent=sent: len(replies) == sent)
        errors = [reply["error"] for reply in daemon.heard("replies") if "error" in reply]
        assert 1000 < len(errors) < 2000
        assert [error for error in errors if error["code"] == "internal"] == []
    before = daemon.service.writer.view.tables.snapshot(None)
    assert np.isfinite(before.probabilities).all() and np.isfinite(before.experience).all()
    with Run(tmp_path) as run:
        run.folder.archive.delete(run.folder.archive.all("checkpoint")[1:])
    with Run(tmp_path) as replayed:
        assert same_bits(replayed.snapshot(), before)
