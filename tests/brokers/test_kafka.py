"""The ways in which Kafka's defaults lose cases, and what the transport does about each."""

import asyncio
import contextlib
import os

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete

from ebbnetd.transports import Broker, BrokerError, Message, connect
from ebbnetd.transports.kafka import reader, stream
from tests.brokers.daemons import run
from tests.brokers.fixtures import on
from tests.brokers.servers import HOST, Noida, admin_of, program
from tests.brokers.streams import numbered, read
from tests.brokers.waiting import until

on_kafka = on("noida", "kafka")


def producer_of(broker, **options):
    return AIOKafkaProducer(bootstrap_servers=f"{HOST}:{broker.port}", **options)


@on_kafka
async def test_a_new_model_starts_at_the_beginning_and_knows_its_lag(transport, topic, model):
    async with transport() as daemon:
        await daemon.publish(numbered(topic, range(30_000)))
        cases = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        assert cases.lag == 30_000
        assert await read(cases, 30_000) == (list(range(30_000)), {f"{topic}:0": 30_000})
        assert cases.lag == 0


@on_kafka
async def test_aborted_cases_are_not_read(broker, transport, topic, model):
    async with producer_of(broker, transactional_id=model) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"1")
        await producer.abort_transaction()
        async with producer.transaction():
            await producer.send(topic, b"2")
    async with transport() as daemon:
        cases = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        assert (await read(cases, 1))[0] == [2]
        await until(lambda: cases.lag == 0)


@on("kafka")
async def test_every_compression_is_read(broker, transport, topic, model):
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        async with producer_of(broker, compression_type=codec) as producer:
            await producer.send_and_wait(topic, str(number).encode().ljust(500))
    async with transport() as daemon:
        cases = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        assert (await read(cases, 4))[0] == [0, 1, 2, 3]


@on("kafka")
async def test_cases_deleted_unread_are_reported(broker, transport, topic, model, incidents):
    async with transport() as daemon, admin_of(broker) as admin:
        await daemon.publish(numbered(topic, range(10)))
        await admin.delete_records({TopicPartition(topic, 0): RecordsToDelete(7)})
        cases = await daemon.stream([topic], reader=model, offsets={f"{topic}:0": 2}, resuming=True)
        assert (await read(cases, 3))[0] == [7, 8, 9]
    assert [incident.kind for incident in incidents] == ["offset_out_of_range"]
    assert "5 messages were deleted unread" in incidents[0].message


@on_kafka
async def test_a_topic_made_anew_is_reported_and_read_whole(transport, topic, model, incidents):
    async with transport() as daemon:
        await daemon.publish(numbered(topic, range(3)))
        stored = {f"{topic}:0": 500}
        cases = await daemon.stream([topic], reader=model, offsets=stored, resuming=True)
        assert (await read(cases, 3))[0] == [0, 1, 2]
    assert [incident.kind for incident in incidents] == ["offset_out_of_range"]


@on("kafka")
async def test_added_partitions_are_read_whole(broker, transport, topic, model, monkeypatch):
    monkeypatch.setattr(reader, "NEW_PARTITIONS_SECONDS", 0.2)
    async with transport() as daemon, admin_of(broker) as admin:
        cases = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await admin.create_partitions({topic: NewPartitions(3)})
        await asyncio.sleep(0.3)
        async with producer_of(broker) as producer:
            for number in range(3):
                await producer.send_and_wait(topic, str(number).encode(), partition=number)
        numbers, offsets = await read(cases, 3)
    assert sorted(numbers) == [0, 1, 2]
    assert offsets == {f"{topic}:{number}": 1 for number in range(3)}


@on_kafka
async def test_kafkas_tools_see_only_stored_progress(broker, transport, topic, model, monkeypatch):
    monkeypatch.setattr(stream, "COMMIT_SECONDS", 0.05)
    async with transport() as daemon, admin_of(broker) as admin:
        cases = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await daemon.publish(numbered(topic, range(5)))
        await read(cases, 5)
        await daemon.publish(numbered(topic, range(5)))
        await read(cases, 5, acknowledge=False)
        await asyncio.sleep(0.3)
        async with asyncio.timeout(20):
            while not (committed := await _committed(admin, model)):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
    assert committed == [5]


async def _committed(admin, group):
    with contextlib.suppress(Exception):  # until the broker has made its offsets topic
        return [at.offset for at in (await admin.list_consumer_group_offsets(group)).values()]


@on("kafka")
async def test_listening_to_a_missing_topic_names_it_and_does_not_create_it(broker, transport):
    async with transport() as client, admin_of(broker) as admin:
        with pytest.raises(BrokerError, match=r"no topic ebbnet\.mistyped\.replies"):
            await client.listen(["ebbnet.mistyped.replies"], print)
        assert "ebbnet.mistyped.replies" not in await admin.list_topics()


@on("kafka")
async def test_a_message_too_large_is_refused_and_the_next_is_not(transport, topic):
    async with transport() as client:
        await client.publish([Message(topic, b"0")])
        with pytest.raises(BrokerError, match="MessageSizeTooLarge"):
            await client.publish([Message(topic, bytes(2 << 20))])
        await client.publish([Message(topic, b"1")])


@on("kafka")
async def test_a_marker_that_compaction_has_emptied_is_passed(broker, transport, model, incidents):
    settings = {
        "cleanup.policy": "compact",
        "min.cleanable.dirty.ratio": "0",
        "delete.retention.ms": "0",
        "segment.ms": "1",
    }
    kcat = [program("kcat"), "-b", f"{HOST}:{broker.port}", "-C", "-e", "-t", model]
    kcat += ["-X", "fetch.wait.max.ms=10"]
    async with transport() as daemon:
        await daemon.cluster.create([model], settings=settings)
        async with producer_of(broker, transactional_id=model) as former:
            await former.begin_transaction()
            await former.send_and_wait(model, b"0", b"key")
            async with producer_of(broker, transactional_id=model):
                pass
        # One cleaning takes the aborted record, the next dooms its marker, and a third empties it.
        for number in "12345":
            for _ in range(2):  # each write closes the segment before it
                await asyncio.sleep(0.01)
                await daemon.publish([Message(model, number.encode(), None, b"key")])
            async with asyncio.timeout(30):
                while set((await run(*kcat)).stdout.split()) != {number}:  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
        cases = await daemon.stream([model], reader=model, offsets={}, resuming=False)
        assert set((await read(cases, 1))[0]) == {5}
    assert incidents == []


@on("kafka")
async def test_a_header_that_is_not_text_costs_only_its_own_record(
    broker, transport, topic, model, incidents
):
    kcat = [program("kcat"), "-b", f"{HOST}:{broker.port}", "-P", "-t", topic]
    heard = []
    async with transport() as daemon:
        await daemon.listen([topic], heard.append)
        await daemon.publish(numbered(topic, [0, 1]))
        await run(*kcat, "-H", os.fsdecode(b"caf\xe9=1"), given=b"2")
        await daemon.publish(numbered(topic, [3]))
        cases = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        assert (await read(cases, 3))[0] == [0, 1, 3]
        await until(lambda: len(heard) == 3)
    assert [incident.kind for incident in incidents] == ["unreadable"]
    assert f"offset 2 of {topic}:0" in incidents[0].message


@on_kafka
async def test_old_requests_are_not_heard_again_when_a_topic_is_cut_short(transport, topic):
    async with transport() as daemon:
        await daemon.publish(numbered(topic, range(3)))
        live = reader.Reader(daemon.cluster, [topic], pytest.fail, live=True)
        await live.start({f"{topic}:0": 5})
        async with asyncio.timeout(20):
            while live.positions[TopicPartition(topic, 0)] == 5:
                assert not await live.fetch()
        await live.stop()
    assert list(live.positions.values()) == [3]


async def test_closing_while_the_broker_is_away_is_no_cancellation(tmp_path):
    with Noida(tmp_path) as broker:
        async with connect(Broker(broker.url)) as daemon:
            await daemon.create_topics(["queries"])
            await daemon.listen(["queries"], print)
            broker.stop()
            await until(lambda: not daemon.connected)
    await asyncio.sleep(0.3)
    assert asyncio.all_tasks() == {asyncio.current_task()}
