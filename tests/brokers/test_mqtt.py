"""The ways in which MQTT loses or repeats cases, and what the transport does about each."""

import asyncio
import sys

import aiomqtt
import pytest

from ebbnetd.transports import Broker, BrokerError, Message, connect
from ebbnetd.transports.embedded import embedded_broker
from ebbnetd.transports.mqtt.stream import DROPPED, widest
from tests.brokers.fixtures import on
from tests.brokers.servers import HOST, Mosquitto, answers, free_port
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


def test_only_covered_filters_are_left_out():
    assert widest(["a/+", "a/#", "a", "ab", "b/+/c", "b/x/c", "b/+"]) == [
        *("a/#", "ab", "b/+/c", "b/+")
    ]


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
