"""`ebbnet serve` as a process, and the commands that talk to it or open its folder."""

import asyncio
import json
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

import ebbnet
from ebbnetd.cli import app
from ebbnetd.client import Client
from ebbnetd.service.answering import reports
from tests.brokers.servers import free_port
from tests.daemon.harness import GARDEN, Run, same_bits
from tests.daemon.service.test_recovery import CASES, learned

BY_NAME = list(GARDEN.vocabulary.decode(ebbnet.Cases(CASES[:400])))


def command(*arguments, fails=False):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == fails, result.output
    return result.stderr if fails else result.stdout


class Served:
    def __init__(self, *arguments):
        serve = [sys.executable, "-m", "ebbnetd", "serve", *map(str, arguments)]
        self.process = subprocess.Popen(
            [*serve, "--metrics", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def wait_until_ready(self):
        for line in self.process.stderr:
            entry = json.loads(line)
            if entry["event"] == "starting":
                self.address = entry["metrics"]
            if entry["event"] == "ready":
                return
        pytest.fail("the daemon ended before it was ready")

    def get(self, path):
        try:
            with urllib.request.urlopen(self.address + path, timeout=10) as page:
                return page.status, page.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metrics(self):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return {(s.name, *(s.labels[k] for k in sorted(s.labels))): s.value for s in samples}


async def publish(url, model, cases):
    async with Client(model, url) as client:
        await client.publish(cases)
        return await client.query("Rain", deadline_ms=5000)


def test_two_models_from_start_to_stop(tmp_path, mqtt_broker, model):
    ebbnet.save(GARDEN, tmp_path / "garden.net")
    config, state = tmp_path / "ebbnet.toml", tmp_path / "ebbnet-state" / model
    config.write_text(
        f'broker.url = "{mqtt_broker.url}"\n'
        f'models.{model} = {{network = "garden.net", mss = 40}}\n'
        f'models.{model}b = {{network = "garden.net", topics.cases = "ebbnet/{model}/cases"}}\n'
    )
    at = ("--name", model, "--broker", mqtt_broker.url)
    with Served("--config", config) as served:
        served.wait_until_ready()
        assert (served.get("/healthz"), served.get("/readyz")) == ((200, "ok\n"), (200, "ready\n"))
        assert served.get("/other")[0] == 404
        with Served("--config", config) as second:
            assert "in use by process" in second.process.stderr.read()
        assert asyncio.run(publish(mqtt_broker.url, f"{model}b", []))["cases"] == 0

        asyncio.run(publish(mqtt_broker.url, model, BY_NAME))
        assert "at version 401" in command("set", "Rain.mode=fixed", "--mss", 90, *at)
        assert "Snow" in command("set", "--variable", "Snow", "mss=5", *at, fails=True)
        assert json.loads(command("status", "--state", state, "--json"))["cases"] == 400
        command("export", "--out", tmp_path / "live.net", "--config", config, "--name", model)
        metrics = served.metrics()
        served.process.send_signal(signal.SIGTERM)
        assert served.process.wait(20) == 0

    expected = learned(CASES[:400], mss=40).snapshot()
    assert (ebbnet.load(tmp_path / "live.net").probabilities == expected.probabilities).all()
    assert metrics["ebbnet_cases_total", model, "learned"] == 400
    assert metrics["ebbnet_version", model] == 401
    assert metrics["ebbnet_query_answers_total", "true", model] == 1
    assert metrics["ebbnet_drift_sample_size", model, "Rain"] == expected.ess("Rain")
    assert metrics["ebbnet_drift_distance", model, "Rain"] == ebbnet.drift(GARDEN, expected)["Rain"]
    other = json.loads(command("status", "--config", config, "--name", f"{model}b", "--json"))
    assert other["cases"] == 400


def test_the_commands_on_a_stopped_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reports, "EXPORT_CHARACTERS", 100)
    state = tmp_path / "ebbnet-state/garden"
    with Run(state) as run:
        run.learn(CASES[:100])
        run.control("snapshot", note="before \x1b[31m")
        run.journal(CASES[100:300])
    assert "before \\x1b[31m" in command("versions", "--state", state)
    assert command("status", "--name", "garden").split()[2:4] == ["cases", "300"]
    assert "Rain  on" in command("table", "Sprinkler", "--state", state)
    assert "rows moved from version 100 to 300" in command("diff", 100, "--state", state)
    assert "version 301 has 250 cases" in command(
        "rollback", "--without", "251-300", "--state", state
    )
    command("export", "out.net.gz", "--state", state)
    expected = learned(CASES[:250]).snapshot()
    assert (ebbnet.load("out.net.gz").experience == expected.experience).all()
    command("rollback", 100, "--state", state)
    with Run(state) as run:
        assert same_bits(run.snapshot(), learned(CASES[:100]).snapshot())
    assert "not stored" in command("export", "--version", 5, "--state", state, fails=True)
    assert "holds no model" in command("versions", "--state", "nowhere", fails=True)
    assert not (tmp_path / "nowhere").exists()


def test_a_wrong_network_or_setting_is_refused_before_any_broker_is_tried(tmp_path):
    with Run(tmp_path):
        ebbnet.save(ebbnet.examples.chest_clinic(), tmp_path / "clinic.net")
    flags = ("--state", tmp_path, "--broker", f"mqtt://127.0.0.1:{free_port()}")
    for more, words in [((), "--carry-over"), (("--carry-over", "--mode", "x"), "mode cannot")]:
        with Served(tmp_path / "clinic.net", *flags, *more) as served:
            assert words in served.process.stderr.readline()
            assert served.process.wait() == 1
