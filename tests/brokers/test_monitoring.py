"""The shipped rules and dashboards, against a real Prometheus that scrapes a real daemon."""

import asyncio
import json
import re
import runpy
import subprocess
import urllib.parse

import pytest

from ebbnetd.client import Client
from tests.brokers.clinic import patients
from tests.brokers.daemons import Daemon, get
from tests.brokers.servers import HOST, ROOT, Server, program

DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus/rules.yml"


class Prometheus(Server):
    def __init__(self, folder, target):
        super().__init__(folder)
        shipped = (DEPLOY / "prometheus/prometheus.yml").read_text()
        settings = re.sub(r"interval: \d+s", "interval: 250ms", shipped)
        settings = re.sub(r"targets: .*", f"targets: ['{target}']", settings)
        (self.folder / "prometheus.yml").write_text(settings.replace("rules.yml", str(RULES)))

    def command(self):
        files = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        return [program("prometheus"), *files, f"--web.listen-address={HOST}:{self.port}"]

    def is_ready(self):
        return get(self.port, "/-/ready")[0] == 200

    def has_data(self, query):
        status, text = get(self.port, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
        assert status == 200, f"{query}: {text}"
        return any(series["value"][1] != "NaN" for series in json.loads(text)["data"]["result"])


def dashboard_queries():
    for file in (DEPLOY / "grafana/dashboards").glob("*.json"):
        for panel in json.loads(file.read_text())["panels"]:
            for target in panel["targets"]:
                yield target["expr"].replace("$model", "clinic").replace("$__rate_interval", "1m")


def test_the_dashboards_are_those_that_their_generator_writes():
    for path, text in runpy.run_path(str(DEPLOY / "grafana/generate.py"))["files"]():
        assert path.read_text() == text


def test_every_alert_has_a_runbook_entry_and_a_test():
    alerts = set(re.findall(r"- alert: (\w+)", RULES.read_text()))
    assert alerts == set(re.findall(r"^## (\w+)", (ROOT / "docs/runbook.md").read_text(), re.M))
    assert alerts == set(re.findall(r"alertname: (\w+)", RULES.with_stem("rules_test").read_text()))


@pytest.mark.real_broker
def test_each_alert_is_quiet_and_fires_when_it_should():
    for check in (["check", "config", "prometheus.yml"], ["test", "rules", "rules_test.yml"]):
        subprocess.run([program("promtool"), *check], cwd=RULES.parent, check=True)


@pytest.mark.real_broker
async def test_every_dashboard_query_returns_data(tmp_path, servers):
    url = servers("mosquitto").url
    empty = set(dashboard_queries())
    assert len(empty) > 20
    # An alert on a misspelt metric would pass its own test, and never fire.
    empty |= set(re.findall(r"(?<![:\w])(?:ebbnet|process)_\w+", RULES.read_text()))
    settings = ["--config", DEPLOY / "ebbnet/ebbnet.toml", "--broker", url]
    async with Daemon(tmp_path, *settings) as daemon, Client("clinic", url) as client:
        with Prometheus(tmp_path / "prometheus", f"{HOST}:{daemon.port}") as prometheus:
            for seed in range(60):
                await client.publish([*patients(200, seed), {"Asia": "maybe"}])
                await client.query("Cancer", deadline_ms=2000)
                await asyncio.sleep(0.5)
                if not (empty := {query for query in empty if not prometheus.has_data(query)}):
                    break
    assert not empty
