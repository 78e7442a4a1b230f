"""Brokers for any test. Each starts when first used, and serves the whole run.

Tests keep apart by using the `model` fixture in their topics. Those on Mosquitto and Apache Kafka
carry the marker `real_broker`, and run under `make test-brokers`.
"""

import contextlib
import functools
import os
import secrets

import pytest

from tests.brokers.servers import SERVERS
from tests.shared_data import ABSENT

REAL = ("mosquitto", "kafka")


def on(*names):
    """Runs a test on these brokers only."""
    return pytest.mark.parametrize("broker", _parameters(names), indirect=True)


def _parameters(names):
    return [pytest.param(n, marks=[pytest.mark.real_broker] * (n in REAL)) for n in names]


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with contextlib.ExitStack() as running:
        yield functools.cache(
            lambda name: running.enter_context(SERVERS[name](tmp_path_factory.mktemp(name)))
        )


@pytest.fixture(params=_parameters(SERVERS))
def broker(request, servers):
    server = servers(request.param)
    if server.process.poll() is not None:  # left down by a test that failed
        server.start()
    return server


@pytest.fixture
def mqtt_broker(servers):
    return servers("iotcore")


@pytest.fixture
def kafka_broker(servers):
    return servers("noida")


@pytest.fixture
def model():
    """A model's name that no other test uses."""
    return f"m{secrets.token_hex(4)}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    must_run = item.get_closest_marker("real_broker") or os.environ.get("EBBNET_TESTS_MUST_RUN")
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and must_run and ABSENT not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"this test must not be skipped: {report.longrepr}"
    return report
