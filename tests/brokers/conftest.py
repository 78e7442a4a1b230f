import pytest

from ebbnetd.transports import Broker, connect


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
