import pytest

import ebbnet
from ebbnetd.client import Client
from ebbnetd.transports import Broker, connect
from tests.brokers.clinic import CLINIC
from tests.brokers.daemons import Daemon


@pytest.fixture
def incidents():
    return []


@pytest.fixture
def transport(broker, incidents):
    return lambda: connect(Broker(broker.url), incidents.append)


@pytest.fixture
async def topic(broker, model, transport):
    async with transport() as creator:
        await creator.create_topics([name := broker.topic("ebbnet", model, "cases")])
    return name


@pytest.fixture(scope="session")
def clinic_file(tmp_path_factory):
    ebbnet.save(CLINIC, path := tmp_path_factory.mktemp("networks") / "clinic.net")
    return path


@pytest.fixture
async def daemon(tmp_path, clinic_file, broker, model):
    async with Daemon(tmp_path, clinic_file, "--name", model, "--broker", broker.url) as daemon:
        yield daemon


@pytest.fixture
async def client(daemon, broker, model):
    async with Client(model, broker.url) as client:
        yield client
