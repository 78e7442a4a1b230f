import io
import json
import logging
import math

import pytest
import structlog

from ebbnetd.metrics import health as health_module
from ebbnetd.metrics.health import Health
from ebbnetd.metrics.http import standard_pages
from ebbnetd.metrics.instruments import Instruments
from ebbnetd.metrics.logs import configure_logs


def watched(hold):
    instruments = Instruments()
    health = Health(instruments, hold)
    return health, instruments.registry, standard_pages(instruments.registry, health)


@pytest.mark.parametrize(("hold", "status"), [(60, 503), (0, 200)])
def test_a_loss_fails_readiness_for_a_while_and_stays_on_the_page(hold, status):
    health, registry, pages = watched(hold)
    assert registry.get_sample_value("ebbnet_incidents_total", {"kind": "session_lost"}) == 0
    health.report("session_lost", "the broker forgot")
    page = pages["/readyz"]({})
    assert page.status == status and b"the broker forgot" in page.body
    assert registry.get_sample_value("ebbnet_incidents_total", {"kind": "session_lost"}) == 1


def test_a_lost_connection_fails_readiness_and_a_stuck_loop_health(monkeypatch):
    health, _, pages = watched(0)
    health.connected = lambda: False
    assert (pages["/readyz"]({}).status, pages["/healthz"]({}).status) == (503, 200)
    monkeypatch.setattr(health_module, "STUCK_SECONDS", -1)
    assert pages["/healthz"]({}).status == 503


@pytest.fixture
def log_to(monkeypatch):
    def configured(stream, style):
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setattr(logging.root, "handlers", [])
        configure_logs("info", style)
        return structlog.get_logger()

    yield configured
    structlog.reset_defaults()
    logging.captureWarnings(False)


def test_logs_are_strict_json_or_text_that_no_terminal_obeys(log_to):
    log_to(stream := io.StringIO(), "auto").info("set", mss=math.inf)
    assert json.loads(stream.getvalue(), parse_constant=pytest.fail)["event"] == "set"
    log_to(stream := io.StringIO(), "text").warning("rejected", detail="\x1b[2J\nforged")
    assert stream.getvalue()[:-1].isprintable()


def test_a_log_on_a_full_disk_raises_nothing(log_to):
    class Full(io.StringIO):
        def write(self, line):
            attempts.append(line)
            raise OSError(28, "No space left on device")

    attempts = []
    log_to(Full(), "json").error("cannot_write")
    assert len(attempts) == 1
