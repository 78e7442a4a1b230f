"""The publisher against a stand-in daemon that loses what it is told to."""

import asyncio

import msgpack
import pytest

from ebbnet import InvalidCase
from ebbnetd.client import Client, NoReply, publisher
from ebbnetd.transports import Broker, Message, connect


class StandIn:
    """Numbers the messages that hold cases, and loses some of them, or their receipts."""

    def __init__(self, transport):
        self._transport = transport
        self.ids, self.sizes, self.topics = {}, [], set()
        self.lose_messages, self.lose_receipts, self.silent_from = (), (), float("inf")

    def take(self, message):
        batch = msgpack.unpackb(message.payload)
        ids = [case["_id"] for case in batch.get("_cases", ())]
        ids += [row[batch["_columns"].index("_id")] for row in batch.get("_rows", ())]
        number = len(self.sizes) if ids else None
        if ids:
            self.sizes.append(len(message.payload))
            self.topics.add(message.topic)
        if number in self.lose_messages or len(self.sizes) > self.silent_from:
            return
        repeats = sum(name in self.ids for name in ids)
        self.ids |= dict.fromkeys(ids)
        receipt = {"id": batch["_receipt"], "learned": len(ids) - repeats, "duplicate": repeats}
        receipt |= {"rejected": 0, "held": 0, "reasons": []}
        if number not in self.lose_receipts:
            self._transport.send(Message(batch["_reply_to"], msgpack.packb(receipt)))


@pytest.fixture
async def daemon(mqtt_broker, model, monkeypatch):
    monkeypatch.setattr(publisher, "SILENCE_SECONDS", 0.2)
    async with connect(Broker(mqtt_broker.url)) as transport:
        stand_in = StandIn(transport)
        await transport.listen([f"ebbnet/{model}/cases/#"], stand_in.take)
        yield stand_in


@pytest.fixture
async def client(mqtt_broker, model):
    async with Client(model, mqtt_broker.url, timeout=0.3) as client:
        yield client


@pytest.mark.parametrize("lost", ["lose_messages", "lose_receipts"])
@pytest.mark.parametrize("which", [{0}, {3}, {1, 2, 4}], ids=str)
async def test_what_is_lost_is_sent_again_and_counted_once(daemon, client, lost, which):
    setattr(daemon, lost, which)
    tally = await client.publish({"A": "x"} for _ in range(4000))
    assert (tally.sent, tally.learned, tally.duplicate, len(daemon.ids)) == (4000, 4000, 0, 4000)
    assert len(daemon.sizes) == 4 + len(which)


async def test_ids_differ_between_runs_and_given_ones_are_kept(daemon, client):
    for _ in range(2):
        async with client.publisher() as sender:
            await sender.add([{"A": "x"}, {"A": "x", "_id": 0}])
            await sender.add_rows(["_id", "A"], [["kept", "x"], [None, "x"]])
            await sender.add_rows(["A"], [["x"]])
    assert {0, "kept"} < daemon.ids.keys()
    assert (len(daemon.ids), sender.tally.learned, sender.tally.duplicate) == (8, 3, 2)


async def test_it_runs_only_so_far_ahead_and_then_says_what_is_unaccounted_for(
    daemon, client, monkeypatch
):
    monkeypatch.setattr(publisher, "CASES_AHEAD", 3000)
    daemon.silent_from = 2
    with pytest.raises(NoReply, match="3,000 of the 5,000 cases sent are not accounted for"):
        await client.publish(({"A": "x"} for _ in range(50_000)), patience=0.7)
    assert len(daemon.sizes) == 5


async def test_no_case_is_sent_where_no_daemon_answers(daemon, client):
    daemon.silent_from = -1
    with pytest.raises(NoReply, match="no case was sent"):
        await client.publish([{"A": "x"}], patience=0.3)
    assert daemon.sizes == []
    with pytest.raises(NoReply, match=f"no reply from the model {client.model}"):
        await client.query(["A"])


async def test_wide_cases_are_cut_to_fit_a_kafka_message(daemon, client):
    tally = await client.publish([{"A": "x" * 3000}] * 1000)
    assert tally.learned == 1000
    assert max(daemon.sizes) < 1_000_000


async def test_a_key_goes_in_the_topic_and_cannot_be_a_wildcard(daemon, client):
    await asyncio.gather(*(client.publish([{"A": "x"}], key=key) for key in ("a", "b/c")))
    assert daemon.topics == {f"{client.topics.cases}/{key}" for key in ("a", "b/c")}
    with pytest.raises(InvalidCase, match="cannot be a key"):
        await client.publish([{"A": "x"}], key="a/#")


async def test_cases_before_a_bad_one_are_accounted_for(daemon, client):
    with pytest.raises(InvalidCase, match="cannot be sent"):
        async with client.publisher() as sender:
            await sender.add([{"A": "x"}])
            await sender.add([{"A": object()}])
    assert sender.tally.learned == 1
