"""What every transport promises, on every broker."""

import asyncio

import pytest

from ebbnetd.transports import LOSSES, Broker, BrokerUnreachable, Message, connect
from tests.brokers.fixtures import on
from tests.brokers.servers import free_port
from tests.brokers.streams import numbered, read
from tests.brokers.waiting import until


async def test_cases_arrive_once_and_in_order(transport, topic, model, incidents):
    async with transport() as daemon, transport() as producer:
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await producer.publish(numbered(topic, range(1500)))
        assert (await read(stream, 1500))[0] == list(range(1500))
        assert daemon.connected
        assert stream.lag == 0
    assert incidents == []


async def test_a_restart_gives_what_was_not_acknowledged_and_what_came_meanwhile(
    transport, topic, model, incidents
):
    async with transport() as producer:
        async with transport() as daemon:
            stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
            await producer.publish(numbered(topic, range(10)))
            _, stored = await read(stream, 10)
            await producer.publish(numbered(topic, range(10, 20)))
            await read(stream, 10, acknowledge=False)
        await producer.publish(numbered(topic, range(20, 30)))
        async with transport() as daemon:
            stream = await daemon.stream([topic], reader=model, offsets=stored, resuming=True)
            assert (await read(stream, 20))[0] == list(range(10, 30))
    assert incidents == []


async def test_a_restart_into_a_full_window_gets_going(transport, topic, model):
    async with transport() as daemon:
        await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await daemon.publish(numbered(topic, range(1200)))
    async with transport() as daemon, asyncio.timeout(9):
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=True)
        assert (await read(stream, 1200))[0] == list(range(1200))


async def test_a_cancelled_read_loses_nothing(transport, topic, model):
    async with transport() as daemon:
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        publishing = asyncio.create_task(daemon.publish(numbered(topic, range(500))))
        numbers = []
        async with asyncio.timeout(30):
            while len(numbers) < 500:
                reading = asyncio.create_task(stream.read())
                await asyncio.sleep(0)
                if not reading.cancel():
                    numbers += map(int, reading.result().payloads)
                    reading.result().acknowledge()
        await publishing
    assert numbers == list(range(500))


async def test_a_backlog_stays_at_the_broker_and_does_not_hold_up_queries(
    transport, topic, broker, model
):
    queries, heard = broker.topic("ebbnet", model, "queries"), []
    async with transport() as daemon, transport() as producer:
        await daemon.create_topics([queries])
        await daemon.listen([queries], heard.append)
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        for start in range(0, 60, 4):
            await producer.publish(numbered(topic, range(start, start + 4), size=500_000))
        producer.send(Message(queries, b"?"))
        await until(lambda: heard and stream.lag)
        first, _ = await read(stream, 1)
        if type(broker).__name__ != "Noida":  # which ignores the size asked of a fetch
            assert len(first) < 15
        rest, _ = await read(stream, 60 - len(first)) if len(first) < 60 else ([], None)
    assert first + rest == list(range(60))


async def test_a_reply_carries_its_requests_marks(transport, broker, model):
    queries, replies = (broker.topic("ebbnet", model, kind) for kind in ("queries", "replies"))
    headers = [("trace", b"7")] if broker.is_kafka else ()
    heard = []
    async with transport() as daemon, transport() as asker:
        await daemon.create_topics([queries, replies])
        await daemon.listen([queries], lambda q: daemon.send(q.reply(q.reply_to, q.payload + b"!")))
        await asker.listen([replies], heard.append)
        asker.send(Message(queries, b"ping", replies, b"\x00\xff", headers))
        await until(lambda: heard)
    assert heard == [Message(replies, b"ping!", None, b"\x00\xff", headers)]


async def test_a_listener_hears_nothing_older_than_itself(transport, topic):
    heard = []
    async with transport() as daemon:
        await daemon.publish([Message(topic, b"old")])
        await daemon.listen([topic], heard.append)
        daemon.send(Message(topic, b"new"))
        await until(lambda: heard)
    assert [message.payload for message in heard] == [b"new"]


async def test_a_failing_listener_hears_the_next_message(transport, topic):
    failures, heard = [], []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: failures.append(context))
    async with transport() as daemon:
        await daemon.listen([topic], lambda message: heard.append(6 // int(message.payload)))
        await daemon.publish(numbered(topic, [0, 2]))
        assert await until(lambda: heard) == [3]
    assert [type(failure["exception"]) for failure in failures] == [ZeroDivisionError]


@pytest.mark.parametrize("bad", ["a/#", "a/+", "", "a\x00b", "x" * 70_000], ids=range(5))
async def test_a_reply_to_an_invalid_topic_is_reported_and_harms_nothing(
    transport, topic, incidents, bad
):
    heard = []
    async with transport() as daemon:
        await daemon.listen([topic], heard.append)
        daemon.send(Message(bad, b"lost"))
        daemon.send(Message(topic, b"fine"))
        await until(lambda: heard and incidents)
    assert [incident.kind for incident in incidents] == ["send_failed"]


@on("mosquitto", "kafka")
async def test_a_broker_restart_is_reported_and_loses_nothing(
    transport, topic, broker, model, incidents
):
    heard = []
    async with transport() as daemon:
        stream = await daemon.stream([topic], reader=model, offsets={}, resuming=False)
        await daemon.listen([topic], heard.append)
        await daemon.publish(numbered(topic, range(50)))
        numbers, _ = await read(stream, 50, acknowledge=False)
        await asyncio.to_thread(broker.stop)
        await until(lambda: not daemon.connected)
        await asyncio.to_thread(broker.start)
        await until(lambda: daemon.connected)
        async with transport() as producer:
            await producer.publish(numbered(topic, range(50, 100)))
        repeated = [] if broker.is_kafka else numbers
        assert (await read(stream, len(repeated) + 50))[0] == [*repeated, *range(50, 100)]
        await until(lambda: heard[-1].payload == b"99")
    kinds = {incident.kind for incident in incidents}
    assert kinds >= {"disconnected", "reconnected"}
    assert not kinds & set(LOSSES)


@pytest.mark.parametrize("scheme", ["mqtt", "kafka"])
async def test_an_absent_broker_is_named(scheme):
    url = f"{scheme}://127.0.0.1:{free_port()}"
    with pytest.raises(BrokerUnreachable, match=f"cannot reach {url}"):
        async with connect(Broker(url)):
            pass
