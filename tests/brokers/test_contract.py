"""The whole job, from `ebbnet serve` in its own process, the same on every broker."""

import asyncio
import json
import math

import msgpack
import pytest

import ebbnet
from ebbnetd.client import Refused
from ebbnetd.transports import Message
from tests.brokers.clinic import assert_serves, learned_offline, patients
from tests.brokers.daemons import EBBNET, run
from tests.brokers.fixtures import on
from tests.brokers.servers import HOST, program
from tests.brokers.waiting import until

ENCODINGS = (lambda value: json.dumps(value).encode(), msgpack.packb)


def in_every_shape(cases):
    """Messages that hold the cases in order, in the three shapes and both encodings."""
    parts = iter(cases[start::6] for start in range(6))
    for encode in ENCODINGS:
        for case in next(parts):
            yield [case], encode(case)
        yield (part := next(parts)), encode(part)
        part, columns = next(parts), sorted({name for case in cases for name in case})
        rows = [[case.get(name) for name in columns] for case in part]
        yield part, encode({"_columns": columns, "_rows": rows})


def count(daemon, outcome):
    return daemon.metric("ebbnet_cases_total", outcome=outcome)


async def test_cases_are_learned_once_queried_and_kept_over_a_restart(daemon, client, transport):
    named = [case | {"_id": f"p{number}"} for number, case in enumerate(patients(300))]
    parts, payloads = zip(*in_every_shape(named), strict=True)
    cases = [case for part in parts for case in part]
    messages = [Message(client.topics.cases, payload) for payload in payloads]
    async with transport() as device:
        await device.publish(messages * 2)
    await until(lambda: count(daemon, "duplicate") == 300)
    expected = learned_offline(cases)
    await assert_serves(client, expected)
    answer = await client.query(["Cancer"], {"Xray": "yes"}, deadline_ms=2000)
    assert answer.marginals == expected.query(["Cancer"], {"Xray": "yes"}).marginals
    assert (answer.exact, answer.final, answer.cases) == (True, True, 300)

    assert await daemon.stop() == 0
    later = patients(50, seed=1)
    await client.publish(later, wait=False)
    await daemon.start()
    tally = await client.publish(named)
    assert (tally.learned, tally.duplicate) == (0, 300)
    await assert_serves(client, learned_offline(cases + later))
    assert (count(daemon, "learned"), daemon.get("/healthz")[0]) == (350, 200)


async def test_bad_input_is_refused_with_its_reason_and_changes_nothing(daemon, client, transport):
    rejects = await client.rejects()
    good = {"Smoker": "yes"}
    impossible = {"Cancer": "yes", "Either": "no"}
    bad = [
        b"\xff{",
        b"",
        b"[" * 5000,
        b'{"Smoker": "maybe"}',
        json.dumps([impossible, good]).encode(),
    ]
    async with transport() as device:
        await device.publish([Message(client.topics.cases, payload) for payload in bad])
        async with asyncio.timeout(20):
            reasons = [(await anext(rejects)).error for _ in bad]
        device.send(Message(client.topics.queries, b"\xff{"))
    assert "Smoker has no state 'maybe'; it has yes, no" in [why["message"] for why in reasons]
    assert "impossible" in reasons[-1]["code"]
    for error, targets, evidence in [
        (ebbnet.UnknownState, ["Cancer"], {"Xray": "maybe"}),
        (ebbnet.UnknownVariable, ["Canker"], {}),
        (ebbnet.ImpossibleEvidence, ["Smoker"], impossible),
    ]:
        with pytest.raises(error):
            await client.query(targets, evidence, deadline_ms=2000)
    with pytest.raises(Refused, match="status"):
        await client.control("explode")
    await until(lambda: count(daemon, "learned") == 1 and count(daemon, "rejected") == len(bad))
    await assert_serves(client, learned_offline([good]))
    answer = await client.query(deadline_ms=2000)
    assert all(math.isclose(sum(m.values()), 1) for m in answer.marginals.values())


async def test_replies_find_their_way_in_the_requests_encoding(daemon, client, broker, transport):
    topics, heard = client.topics, []
    mine, elsewhere = broker.topic(topics.replies, "me"), broker.topic("other", client.model)
    query = {"targets": ["Smoker"], "deadline_ms": 2000}
    async with transport() as asker:
        await asker.create_topics([mine, elsewhere])
        await asker.listen([topics.replies, mine, elsewhere], heard.append)
        for message in [
            Message(topics.queries, msgpack.packb(query | {"id": 1}), mine, b"mark"),
            Message(topics.queries, json.dumps(query | {"id": 2, "reply_to": mine}).encode()),
            Message(topics.queries, json.dumps(query | {"id": 3}).encode()),
            Message(topics.queries, json.dumps(query | {"id": 4}).encode(), elsewhere),
        ]:
            asker.send(message)
            before = len(heard)
            await until(lambda before=before: len(heard) > before)
    assert [message.topic for message in heard] == [mine, mine, topics.replies, topics.replies]
    assert heard[0].correlation == b"mark"
    replies = [msgpack.unpackb(heard[0].payload), *(json.loads(m.payload) for m in heard[1:])]
    assert [reply["id"] for reply in replies] == [1, 2, 3, 4]
    assert replies[0]["marginals"]["Smoker"] == pytest.approx({"yes": 0.5, "no": 0.5})
    assert replies[3]["error"]["code"] == "bad_request"


async def test_the_commands_publish_a_file_and_ask_about_it(daemon, client, broker, tmp_path):
    cases = patients(2500)
    columns = list(learned_offline([]).variables)
    rows = [",".join(case.get(name, "") for name in columns) for case in cases]
    file = tmp_path / "cases.csv"
    file.write_text("\n".join(["Patients, spring", ",".join(columns), *rows, "maybe,,,,,,,"]))
    where = ["--name", client.model, "--broker", broker.url]
    published = await run(*EBBNET, "publish", file, *where)
    assert (published.returncode, published.stdout) == (
        0,
        "2,501 cases: 2,500 learned, 1 rejected\n",
    )
    assert "Asia has no state 'maybe'" in published.stderr
    expected = learned_offline(cases)
    await assert_serves(client, expected)
    question = ["Cancer", "--given", "Xray=yes", "--deadline-ms", 2000, "--json"]
    answer = json.loads((await run(*EBBNET, "query", *question, *where)).stdout)
    assert answer["marginals"] == expected.query(["Cancer"], {"Xray": "yes"}).marginals


@on("mosquitto")
@pytest.mark.parametrize("version", ["5", "311"])
async def test_mosquittos_own_tools_can_publish_and_ask(daemon, client, broker, version):
    topics, where = client.topics, ["-h", HOST, "-p", broker.port, "-V", version]
    await run(program("mosquitto_pub"), *where, "-q", 1, "-t", topics.cases, "-m", '{"Asia":"no"}')
    await until(lambda: count(daemon, "learned") == 1)
    mine = f"{topics.replies}/me"
    query = {"targets": ["Asia"], "deadline_ms": 2000} | (
        {} if version == "5" else {"reply_to": mine}
    )
    ask = ["-t", topics.queries, "-e", mine, "-W", 10, "-m", json.dumps(query)]
    answer = json.loads((await run(program("mosquitto_rr"), *where, *ask)).stdout)
    assert answer["marginals"] == learned_offline([{"Asia": "no"}]).query(["Asia"]).marginals


@on("kafka")
async def test_kcat_can_publish_and_ask(daemon, client, broker):
    topics, kcat = client.topics, [program("kcat"), "-b", f"{HOST}:{broker.port}"]
    await run(*kcat, "-P", "-z", "lz4", "-t", topics.cases, given=b'{"Asia":"no"}\n' * 50)
    await until(lambda: count(daemon, "learned") == 50)
    await client.control("status")  # whose reply is not for kcat to read
    query = b'{"targets": ["Asia"], "deadline_ms": 2000}'
    await run(*kcat, "-P", "-t", topics.queries, "-k", "me", "-H", "trace=7", given=query)
    read = await run(
        *kcat, "-C", "-t", topics.replies, "-o", "beginning", "-c", 1, "-f", "%k %h %s"
    )
    key, headers, answer = read.stdout.split(" ", 2)
    assert (key, headers) == ("me", "trace=7")
    expected = learned_offline([{"Asia": "no"}] * 50).query(["Asia"])
    assert json.loads(answer)["marginals"] == expected.marginals
