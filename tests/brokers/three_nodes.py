"""Apache Kafka as three KRaft nodes, of which one at a time is lost.

It takes minutes, so it runs only when named: `pytest -m real_broker tests/brokers/three_nodes.py`.
"""

import asyncio
import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from ebbnetd.client import Client
from ebbnetd.transports import Broker, connect
from tests.brokers.clinic import assert_serves, learned_offline, patients
from tests.brokers.daemons import Daemon
from tests.brokers.faults import Load
from tests.brokers.fleets import Fleet, kill_with_its_disk, shards_of
from tests.brokers.servers import HOST, Kafka, admin_of, free_port

pytestmark = pytest.mark.real_broker


class Nodes(dict):
    @property
    def url(self):
        return "kafka://" + ",".join(f"{HOST}:{node.port}" for node in self.values())

    async def partition(self, topic):
        async with admin_of(*self.values()) as admin:
            (described,) = await admin.describe_topics([topic])
        return described["partitions"][0]

    @contextlib.asynccontextmanager
    async def without_the_leader(self, topic, fault):
        node = self[(await self.partition(topic))["leader"]]
        node.process.send_signal(signal.Signals[fault])
        try:
            yield
        finally:
            node.process.send_signal(signal.SIGCONT)
            if fault != "SIGSTOP":
                await asyncio.to_thread(node.restart)
        while len((await self.partition(topic))["isr"]) < len(self):  # noqa: ASYNC110
            await asyncio.sleep(0.5)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    ports = {number: free_port() for number in (1, 2, 3)}
    settings = {
        "controller.quorum.voters": ",".join(f"{n}@{HOST}:{p + 1}" for n, p in ports.items()),
        "offsets.topic.replication.factor": 3,
        "transaction.state.log.replication.factor": 3,
        "min.insync.replicas": 2,
    }
    nodes = Nodes(
        (number, Kafka(tmp_path_factory.mktemp("node"), settings | {"node.id": number}, port=port))
        for number, port in ports.items()
    )
    with contextlib.ExitStack() as running, ThreadPoolExecutor() as together:
        list(together.map(running.enter_context, nodes.values()))
        yield nodes


async def test_topics_get_three_replicas_even_while_a_node_is_down(nodes, model):
    await asyncio.to_thread(nodes[1].stop)
    try:
        async with connect(Broker(nodes.url)) as transport:
            await transport.create_topics([model])
    finally:
        await asyncio.to_thread(nodes[1].start)
    assert sorted((await nodes.partition(model))["replicas"]) == [1, 2, 3]


@pytest.mark.parametrize("fault", ["SIGTERM", "SIGKILL", "SIGSTOP"])
async def test_a_daemon_learns_on_without_its_leader(nodes, model, clinic_file, tmp_path, fault):
    daemon = Daemon(tmp_path, clinic_file, "--name", model, "--broker", nodes.url)
    async with daemon, Client(model, nodes.url, timeout=60) as client:
        topic = client.topics.cases
        async with Load(nodes.url, topic, patients(5000), 500) as load:
            await learning(client)
            async with nodes.without_the_leader(topic, fault):
                await learning(client)
                assert await daemon.stop() == 0, daemon.log[-3000:]
                await daemon.start()
                await learning(client)
        await client.publish([last := {"Asia": "no"}])
        await assert_serves(client, learned_offline([*load.cases(), last]))
        assert "offset_out_of_range" not in daemon.log


@pytest.mark.parametrize(
    ("led", "fault"),
    [
        ("ebbnet.{}.checkpoints", "SIGKILL"),
        ("__transaction_state", "SIGKILL"),
        ("__consumer_offsets", "SIGKILL"),
        ("__consumer_offsets", "SIGSTOP"),
    ],
)
async def test_a_standby_takes_over_without_a_node(nodes, model, clinic_file, tmp_path, led, fault):
    with Fleet(tmp_path, nodes.url, model, clinic_file) as members:
        await asyncio.gather(members.join(), members.join())
        async with Client(model, nodes.url, timeout=120) as client:
            async with Load(nodes.url, client.topics.cases, patients(5000), 500) as load:
                await learning(client)
                async with nodes.without_the_leader(led.format(model), fault):
                    await learning(client)
                    kill_with_its_disk(max(members.daemons, key=shards_of))
                    await learning(client)
            await client.publish([last := {"Asia": "no"}], patience=120)
            await assert_serves(client, learned_offline([*load.cases(), last]))


async def learning(client):
    """Returns when answers have shown a thousand more cases."""
    async with asyncio.timeout(120):
        before = (await client.query("Asia", deadline_ms=500)).cases
        while (await client.query("Asia", deadline_ms=500)).cases < before + 1000:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
