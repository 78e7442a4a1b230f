"""The ways in which MQTT loses or repeats cases, and what the transport does about each."""

import asyncio
import contextlib
import itertools
import subprocess
import sys
from functools import partial

import aiomqtt
import pytest
from paho.mqtt.client import topic_matches_sub
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from ebbnetd.client import Client
from ebbnetd.transports import (
    Broker,
    BrokerError,
    BrokerUnreachable,
    Message,
    connect,
    inbox,
    patiently,
)
from ebbnetd.transports.embedded import embedded_broker
from ebbnetd.transports.filters import disjoint
from ebbnetd.transports.mqtt.stream import DROPPED
from tests.brokers.fixtures import on
from tests.brokers.servers import HOST, Mosquitto, answers, free_port, program
from tests.brokers.streams import numbered, read
from tests.brokers.waiting import until

on_mqtt = on("iotcore", "mosquitto")


@on_mqtt
async def test_retained_messages_are_neither_cases_nor_requests(broker, transport, topic, model):
    heard = []
    async with aiomqtt.Client(HOST, broker.port_for_mqtt_3) as device:
        await device.publish(topic, b"1", qos=1, retain=True)
        async with transport() as daemon:
            await daemon.listen([topic], heard.append)
            stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
            await device.publish(topic, b"2", qos=1, retain=True)
            assert (await read(stream, 1))[0] == [2]
            await until(lambda: heard)
        async with transport() as daemon:
            stream = await daemon.stream([topic], reader=model, offsets={}, resuming=True)
            await device.publish(topic, b"3", qos=1)
            assert (await read(stream, 1))[0] == [3]
    assert [message.payload for message in heard] == [b"2"]


@on_mqtt
async def test_every_qos_is_taken_once_under_overlapping_filters(broker, transport, topic, model):
    async with transport() as daemon, aiomqtt.Client(HOST, broker.port_for_mqtt_3) as device:
        filters = [topic, f"{topic}/#", f"{topic}/a"]
        stream = await daemon.stream(filters, reader=model, offsets={}, resuming=False)
        for qos in range(3):
            await device.publish(f"{topic}/a", str(qos), qos=qos)
        await device.publish(f"{topic}/b", "3", qos=1)
        assert (await read(stream, 4))[0] == [0, 1, 2, 3]


@on_mqtt
async def test_filters_that_overlap_in_part_take_each_case_once(transport, topic, model):
    async with transport() as daemon:
        filters = [f"{topic}/a/+", f"{topic}/+/b"]
        stream = await daemon.stream(filters, reader=model, offsets={}, resuming=False)
        ends = enumerate(["a/b", "c/c", "a/c", "c/b"])
        await daemon.publish([Message(f"{topic}/{end}", b"%d" % number) for number, end in ends])
        assert (await read(stream, 3))[0] == [0, 2, 3]


def test_disjoint_filters_take_in_each_wanted_topic_once():
    def names(*levels):
        paths = (itertools.product(levels, repeat=depth) for depth in (1, 2))
        return ["/".join(path) for path in itertools.chain(*paths)]

    plain = names("a", "b", "+")
    filters = [*plain, "#", "$a/b", *(f"{name}/#" for name in names("a", "+"))]
    topics = [*names("a", "b", "c"), "$a/b", "a/a/a", "a/b/a", "b/a/a"]
    takes = {}
    for some in itertools.combinations(filters, 3):
        for name in (*some, *(merged := disjoint(some))):
            if name not in takes:
                takes[name] = {topic for topic in topics if topic_matches_sub(name, topic)}
        taken = [topic for name in merged for topic in takes[name]]
        assert len(taken) == len(set(taken)), some
        assert all(takes[name] <= set(taken) for name in some), some
    assert disjoint(["a/+", "a/#", "a", "ab", "b/+/c", "b/x/c"]) == ["a/#", "ab", "b/+/c"]


@on("mosquitto")
async def test_a_filter_made_wider_does_not_double_its_cases(transport, topic, model):
    async with transport() as daemon:
        stream = await daemon.stream([f"{topic}/a"], reader=model, offsets={}, resuming=False)
        await daemon.publish(numbered(f"{topic}/a", [0]))
        _, stored = await read(stream, 1)
    async with transport() as daemon:
        await daemon.publish(numbered(f"{topic}/a", [1]))
        stream = await daemon.stream([f"{topic}/+"], reader=model, offsets=stored, resuming=True)
        assert (await read(stream, 1))[0] == [1]
        await asyncio.sleep(0.2)  # for the broker to take both changes
        await daemon.publish(numbered(f"{topic}/a", [2, 3]))
        assert (await read(stream, 2))[0] == [2, 3]


@on("iotcore")
async def test_a_shared_subscription_is_refused(transport, topic, model):
    async with transport() as daemon:
        with pytest.raises(BrokerError, match="shared subscription"):
            await daemon.stream([f"$share/g/{topic}"], reader=model, offsets={}, resuming=False)


@on_mqtt
async def test_a_property_that_paho_refuses_holds_up_no_case(
    broker, transport, topic, model, incidents
):
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = ("site", "\N{ZERO WIDTH NO-BREAK SPACE}north")
    device = aiomqtt.Client(HOST, broker.port, protocol=aiomqtt.ProtocolVersion.V5)
    async with transport() as daemon, device:
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await device.publish(topic, b"1", qos=1, properties=properties)
        await device.publish(topic, b"2", qos=1)
        assert (await read(stream, 2))[0] == [1, 2]
    assert incidents == []


@on("mosquitto")
async def test_a_full_inbox_outlasts_the_keep_alive(
    transport, topic, model, incidents, monkeypatch
):
    monkeypatch.setattr(inbox, "MOST_MESSAGES", 5)
    async with transport() as daemon:
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await daemon.publish(numbered(topic, range(10)))
        await until(lambda: stream.lag >= 5)
        stream.link.connection._paho._keepalive = 1  # for our end alone, so the broker is patient
        await asyncio.sleep(3.5)
        await daemon.publish(numbered(topic, [10]))
        assert (await read(stream, 11))[0] == list(range(11))
    assert incidents == []


@on("mosquitto")
async def test_a_flood_at_qos_0_stays_at_the_broker(broker, transport, topic, model, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_MESSAGES", 10)
    flood = b"".join(b"%d\n" % number for number in range(5000))
    where = ["-h", HOST, "-p", str(broker.port), "-t", topic]
    async with transport() as daemon:
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        # On the loop's own thread, so that the flood is waiting when reading begins.
        subprocess.run([program("mosquitto_pub"), *where, "-l"], input=flood)  # noqa: ASYNC221
        await asyncio.sleep(0.5)
        assert stream.lag < 1000
        assert (await read(stream, 5000))[0] == list(range(5000))


@on_mqtt
async def test_a_stop_amid_a_backlog_repeats_nothing_acknowledged(transport, topic, model):
    numbers = []
    async with transport() as daemon:
        await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await daemon.publish(numbered(topic, range(6000), size=3000))
    while 5999 not in numbers:
        async with transport() as daemon:
            stream = await daemon.stream([topic], reader=model, offsets={}, resuming=True)
            numbers += (await read(stream, min(500, 5999 - max(numbers, default=-1))))[0]
    assert numbers == list(range(6000))


@on("mosquitto")
async def test_two_readers_of_one_session_back_off(transport, topic, model, incidents):
    async with transport() as one, transport() as copy:
        for daemon in (one, copy):
            start = partial(daemon.stream, [topic], reader=model, offsets={}, resuming=False)
            await patiently(start)
        await asyncio.sleep(2)
    assert 2 <= sum(incident.kind == "disconnected" for incident in incidents) <= 9


@on_mqtt
async def test_a_topic_dropped_from_the_settings_is_no_longer_heard(transport, topic, model):
    async with transport() as daemon:
        await daemon.stream([f"{topic}/old"], reader=model, offsets={}, resuming=False)
    async with transport() as daemon:
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=True)
        await daemon.publish([Message(f"{topic}/old", b"1"), Message(topic, b"2")])
        assert (await read(stream, 1))[0] == [2]


@on_mqtt
async def test_a_forgotten_session_is_reported(transport, topic, model, incidents):
    async with transport() as daemon:
        await daemon.stream([topic], reader=model, offsets={}, resuming=True)
    assert [incident.kind for incident in incidents] == ["session_lost"]


@pytest.mark.real_broker
async def test_what_mosquitto_dropped_while_we_were_away_is_reported_once(tmp_path, incidents):
    async def visit(offsets, count):
        async with connect(Broker(broker.url), incidents.append) as daemon:
            stream = await daemon.stream(["c"], reader="r", offsets=offsets, resuming=bool(offsets))
            numbers = []
            async with asyncio.timeout(10):
                while offsets.get(DROPPED) != count:
                    batch = await stream.read()
                    batch.acknowledge()
                    numbers += map(int, batch.payloads)
                    offsets = batch.offsets
            await asyncio.sleep(0.3)
            return numbers, offsets

    with Mosquitto(tmp_path, "allow_anonymous true\nmax_queued_messages 10") as broker:
        _, stored = await visit({}, 0)
        async with connect(Broker(broker.url)) as producer:
            await producer.publish(numbered("c", range(25)))
        numbers, stored = await visit(stored, 15)
        await visit(stored, 15)
    assert numbers == list(range(10))
    assert [incident.kind for incident in incidents] == ["broker_dropped"]
    assert "dropped 15 messages" in incidents[0].message


@pytest.mark.real_broker
async def test_publishing_keeps_to_the_brokers_limits(tmp_path):
    limits = "allow_anonymous true\nmax_inflight_messages 2\nmax_packet_size 2000"
    with Mosquitto(tmp_path, limits) as broker:
        async with connect(Broker(broker.url)) as transport:
            stream = await transport.stream(["c"], reader="r", offsets={}, resuming=False)
            with pytest.raises(BrokerError, match="no more than 2000 bytes"):
                await transport.publish(numbered("c", [0], size=3000))
            await transport.publish(numbered("c", range(50)))
            assert (await read(stream, 50))[0] == list(range(50))


@pytest.mark.real_broker
async def test_the_client_cuts_its_messages_to_the_brokers_size(tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous true\nmax_packet_size 2000") as broker:
        async with Client("small", broker.url) as client:
            tally = await client.publish([{"Smoker": "yes"}] * 1000, wait=False)
    assert tally.sent == 1000


@pytest.mark.real_broker
@pytest.mark.parametrize(
    ("limit", "message", "reason"),
    [
        ("max_qos 0", Message("c", b"1"), "QoS 1"),
        ("message_size_limit 100", Message("c", bytes(200)), "refused c"),
        ("max_packet_size 2000", Message("c", b"1", None, bytes(3000)), "2000 bytes"),
        ("max_packet_size 2000", Message("\u20ac" * 700, b"1"), "2000 bytes"),
    ],
    ids=["qos", "payload", "correlation", "topic"],
)
async def test_what_a_broker_will_never_take_is_not_tried_again(
    tmp_path, incidents, limit, message, reason
):
    with Mosquitto(tmp_path, f"allow_anonymous true\n{limit}") as broker:
        async with connect(Broker(broker.url), incidents.append) as transport:
            with pytest.raises(BrokerError, match=reason) as refusal:
                await transport.publish([message])
    assert not isinstance(refusal.value, BrokerUnreachable)
    assert incidents == []


@contextlib.asynccontextmanager
async def scripted(*answers):
    """A broker that meets each packet of a connection with the next answer, and then hangs up."""

    async def serve(reader, writer):
        for answer in answers:
            await reader.read(4096)
            writer.write(bytes.fromhex(answer))
        writer.close()

    async with await asyncio.start_server(serve, HOST, port := free_port()):
        yield Broker(f"mqtt://{HOST}:{port}")


CONNACK = "20 03 00 00 00"


@pytest.mark.parametrize(
    ("connack", "filter_", "reason"),
    [("20 05 00 00 02 28 00", "c/#", "wildcards"), ("20 05 00 00 02 24 00", "c", "QoS 1")],
)
async def test_a_broker_that_lacks_what_cases_need_says_so_once(connack, filter_, reason):
    async with scripted(connack, "") as broker, connect(broker) as transport:
        with pytest.raises(BrokerError, match=reason) as refusal:
            await transport.stream([filter_], reader="r", offsets={}, resuming=False)
    assert not isinstance(refusal.value, BrokerUnreachable)


async def test_a_quota_that_is_exceeded_is_worth_trying_again():
    async with scripted(CONNACK, "40 03 00 01 97", "") as broker, connect(broker) as transport:
        with pytest.raises(BrokerUnreachable, match="Quota exceeded"):
            await transport.publish([Message("c", b"1")])


async def test_a_session_taken_over_at_once_is_noticed_and_explained(incidents):
    async with scripted(f"{CONNACK} e0 02 8e 00") as broker, connect(broker, incidents.append):
        await until(lambda: incidents, seconds=5)
    assert "copy of this state folder" in incidents[0].message


async def test_the_embedded_broker_is_shared_and_outlasts_its_first_owner():
    port = free_port()
    first = embedded_broker(port)
    await first.__aenter__()
    async with embedded_broker(port):
        await first.__aexit__(None, None, None)
        await until(lambda: answers(port))
    assert not answers(port)


async def test_the_embedded_broker_dies_with_a_parent_that_is_killed():
    port = free_port()
    script = f"""
import asyncio
from ebbnetd.transports.embedded import embedded_broker
async def main():
    async with embedded_broker({port}):
        await asyncio.sleep(60)
asyncio.run(main())
"""
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", script)
    await until(lambda: answers(port))
    parent.kill()
    await parent.wait()
    await until(lambda: not answers(port), seconds=5)
