"""TLS, logins and the shipped ACLs, on the real brokers."""

import asyncio
import contextlib
import json

import pytest
from msgspec.structs import replace

from ebbnetd.client import Client, NoReply
from ebbnetd.transports import Broker, BrokerError, BrokerUnreachable, Message, connect
from tests.brokers.clinic import patients
from tests.brokers.daemons import EBBNET, Daemon, run
from tests.brokers.secured import MODEL, SecuredKafka, SecuredMosquitto, password_of
from tests.brokers.servers import HOST

pytestmark = pytest.mark.real_broker


@pytest.fixture(scope="module", params=[SecuredMosquitto, SecuredKafka])
def secured(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("secured")) as server:
        yield server


def environment_of(server, user):
    values = {"URL": server.password_url, "CA_FILE": str(server.folder / "ca.pem")}
    values |= {"USERNAME": user, "PASSWORD": password_of(user)}
    return {f"EBBNET_BROKER_{name}": value for name, value in values.items()}


@pytest.fixture(scope="module")
def guarded(secured, clinic_file):
    environment = environment_of(secured, "ebbnet")
    daemon = Daemon(
        secured.folder / "daemon", clinic_file, "--name", MODEL, environment=environment
    )
    asyncio.run(daemon.__aenter__())
    yield daemon
    daemon.kill()


def login(server, user, password=None, **changes):
    (file := server.folder / f"{user}.password").write_text(password or password_of(user))
    ca_file = str(server.folder / "ca.pem")
    broker = Broker(server.password_url, ca_file, username=user, password_file=str(file))
    return replace(broker, **changes)


def certificate(server, name):
    files = [str(server.folder / file) for file in ("ca.pem", f"{name}.pem", f"{name}.key")]
    return Broker(server.certificate_url, *files)


async def ask(broker, seconds=10):
    async with Client(MODEL, broker, timeout=seconds) as client:
        return await client.query(["Smoker"], deadline_ms=500)


async def test_each_role_does_its_job_and_no_secret_shows(secured, guarded):
    lines = "\n".join(map(json.dumps, patients(3000))).encode()
    publisher = environment_of(secured, "publisher")
    published = await run(
        *EBBNET, "publish", "-", "--name", MODEL, given=lines, environment=publisher
    )
    assert published.stdout == "3,000 cases: 3,000 learned\n", published.stderr
    for mechanism in secured.mechanisms:
        assert (await ask(login(secured, "asker", sasl_mechanism=mechanism))).cases == 3000
    async with Client(MODEL, login(secured, "operator")) as operator:
        status = await operator.control("status")
    stored = b"".join(file.read_bytes() for file in guarded.state.iterdir() if file.is_file())
    shown = [guarded.log, guarded.get("/metrics")[1], str(status), str(stored), published.stderr]
    assert not [text for text in shown if "Zq81" in text]


async def test_a_client_certificate_stands_in_for_a_password(secured, guarded):
    assert (await ask(replace(certificate(secured, "asker"), username="asker"))).exact
    for broker in (
        certificate(secured, "stranger"),
        replace(certificate(secured, "ca"), cert_file=None),
    ):
        with pytest.raises(BrokerError, match="certificate"):
            await ask(broker, seconds=0)


async def test_a_broker_that_cannot_prove_its_name_is_not_trusted(secured):
    for change in [
        {"ca_file": None},
        {"ca_file": str(secured.folder / "stranger.pem")},
        {"url": secured.password_url.replace(HOST, "localhost")},
    ]:
        with pytest.raises(BrokerError, match="cannot trust"):
            await ask(login(secured, "asker", **change))


async def test_a_wrong_password_is_named_at_once_and_not_repeated(secured):
    for mechanism in secured.mechanisms:
        with pytest.raises(BrokerError, match="EBBNET_BROKER_PASSWORD") as refusal:
            await ask(login(secured, "asker", "not-this-one", sasl_mechanism=mechanism))
        assert not isinstance(refusal.value, BrokerUnreachable)
        assert "not-this-one" not in str(refusal.value)


async def test_no_role_can_do_anothers_job(secured, guarded):
    async with Client(MODEL, login(secured, "asker"), timeout=0.5) as asker:
        with pytest.raises(BrokerError, match="uthoriz"):
            await asker.publish([{"Asia": "no"}])
        with pytest.raises(NoReply):
            await asker.control("pause")
    with pytest.raises(NoReply):
        await ask(login(secured, "publisher"), seconds=0.5)
    async with connect(login(secured, "publisher")) as publisher:
        with pytest.raises(BrokerError, match="uthoriz"):
            await publisher.publish([Message(asker.topics.control, b'{"op": "pause"}')])
    assert guarded.metric("ebbnet_paused") == 0


async def test_a_user_cannot_read_anothers_replies(secured, guarded):
    theirs = secured.topic("ebbnet", MODEL, "replies", "asker") + ("" if secured.is_kafka else "/#")
    heard = {"publisher": [], "asker": []}
    async with contextlib.AsyncExitStack() as stack:
        for user, messages in heard.items():
            transport = await stack.enter_async_context(connect(login(secured, user)))
            with contextlib.suppress(BrokerError):  # Kafka says no; Mosquitto just keeps quiet
                await transport.listen([theirs], messages.append)
        await ask(login(secured, "asker"))
        await asyncio.sleep(0.5)
    assert heard["asker"]
    assert not heard["publisher"]
