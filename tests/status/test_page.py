"""The status page of a running model, over HTTP and in Chromium."""

import asyncio
import os
import re
import shutil
import subprocess
from contextlib import asynccontextmanager
from dataclasses import replace
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from ebbnet import Cases, Network, Node
from ebbnetd.metrics.http import serving
from ebbnetd.status import status_pages
from ebbnetd.status.history import MOST_MARKS, History
from tests.brokers.waiting import until
from tests.daemon.harness import live

HOSTILE = '"><script>document.title="broken"</script>'
COIN = Node("Coin", ["heads", "tails"], table=[0.5, 0.5], experience=10)
ECHO = Node(HOSTILE, ["<b>", "&"], ["Coin"], [[0.9, 0.1], [0.1, 0.9]], experience=1000)
GAME = Network([COIN, ECHO])
BENT = Network([replace(COIN, table=[0.95, 0.05]), ECHO])


def tosses(network, count):
    return list(GAME.vocabulary.decode(Cases(network.sample(count, seed=count))))


@asynccontextmanager
async def shown(path, network=GAME, **model):
    async with live(path, network, model) as daemon:
        pages = status_pages({"garden": daemon.service}, daemon.service.links.health)
        with pages as pages, serving("127.0.0.1", 0, pages) as daemon.port:
            yield daemon


def get(daemon, query="", status=200):
    connection = HTTPConnection("127.0.0.1", daemon.port, timeout=20)
    connection.request("GET", f"/?{query}")
    response = connection.getresponse()
    assert (response.status, response.headers.get_content_type()) == (status, "text/html")
    return main_of(response.read().decode())


def main_of(page):
    main = page[page.index("<main>") : page.index("</main>") + 7]
    return ElementTree.fromstring(re.sub("<input[^>]*>", "", main))


def text(element):
    return "".join(element.itertext())


def figures(page):
    return {figure[0].text: figure[1].text for figure in page.find("dl")}


def cells(page, title):
    (section,) = [s for s in page.iter("section") if s[0].text.startswith(title)]
    return [list(map(text, row)) for row in section.iter("tr")]


async def test_a_table_has_the_intervals_of_its_counts(tmp_path):
    async with shown(tmp_path, learning={"mode": "accumulating"}) as daemon:
        await daemon.publish([{"Coin": "heads"}] * 10 + [{"Coin": "edge"}])
        page = await until(lambda: figures(page := get(daemon))["learned"] == "10" and page)
    assert figures(page)["rejected"] == "1"
    # Beta(15, 5), from a table of its quantiles.
    assert cells(page, "Table of Coin")[1][:2] == ["20", "0.750 0.544 to 0.909"]
    assert cells(page, "Stored versions")[-1][::3] == ["0", "start, pinned"]


async def test_a_change_shows_in_the_network_the_alarms_and_the_score(tmp_path, monkeypatch):
    monkeypatch.setattr("ebbnetd.status.history.TICK_SECONDS", 0.02)
    async with shown(tmp_path) as daemon:
        for network, count in ((GAME, 3000), (GAME, 1000), (BENT, 1500), (BENT, 1501)):
            await daemon.publish(tosses(network, count))
            await asyncio.sleep(0.2)
        page = get(daemon)
    assert [row[0] for row in cells(page, "Alarms")[1:]] == ["Coin"]
    coin, echo = page.find(".//svg[@class='graph']").findall("a")
    assert (coin.get("class"), echo.get("class")) == ("alarmed", None)
    assert coin.find("rect").get("fill") == "#f4725e" != echo.find("rect").get("fill")
    frozen, adapted = (float(line.get("points").split(",")[-1]) for line in page.iter("polyline"))
    assert frozen < adapted  # higher on the page


async def test_each_key_has_its_own_table(tmp_path):
    async with shown(tmp_path, keyed=True, learning={"mode": "accumulating"}) as daemon:
        await daemon.publish([{"Coin": "heads"}] * 10, key="left")
        await until(lambda: figures(get(daemon))["learned"] == "10")
        assert cells(get(daemon), "Table") == []
        for key, size in (("left", "20"), ("unseen", "10")):
            assert cells(get(daemon, f"key={key}&variable=coin"), "Table")[1][0] == size


async def test_a_wrong_address_is_explained(tmp_path):
    async with shown(tmp_path) as daemon:
        assert "did you mean Coin?" in text(get(daemon, "variable=Coins", 404))
        assert "no model '<b>'; try garden" in text(get(daemon, "model=%3Cb%3E", 404))
        assert "not keyed" in text(get(daemon, "key=a", 404))


async def test_a_large_network_is_shown_in_part(tmp_path):
    roots = [Node(f"R{n}", ["a", "b"]) for n in range(200)]
    network = Network([*roots, Node("Hub", ["a", "b"], [root.name for root in roots[-8:]])])
    async with shown(tmp_path, network) as daemon:
        page = get(daemon, "variable=Hub")
    labels = [label.text for label in page.find(".//svg[@class='graph']").iter("text")]
    assert len(labels) == 60 and {"Hub", "R199"} <= set(labels)
    assert len(cells(page, "Table")) == 1 + 30


def test_history_stays_short_and_keeps_its_start():
    history = History()
    for second in range(20_000):
        baseline = SimpleNamespace(
            cases=10 * second, log_loss=30 * second, live_log_loss=20 * second
        )
        history.add(
            second, SimpleNamespace(cases=160 * second, log_loss=320 * second, baseline=baseline)
        )
    points = history.points()
    assert MOST_MARKS / 2 <= len(points) < MOST_MARKS
    assert points[0].time < 1000 and points[-1].time > 19_000
    assert {(point.live, point.frozen) for point in points} == {(2, 3)}


def in_chromium(address, folder):
    """The page after its script has had time to refresh it, and what the browser logged."""
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", "--virtual-time-budget=5000", f"--user-data-dir={folder}"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    line = ["chromium", *flags, "--dump-dom", address]
    result = subprocess.run(line, capture_output=True, text=True, timeout=60, check=True)
    return result.stdout, result.stderr


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
async def test_in_a_browser_the_page_refreshes_and_names_stay_text(tmp_path):
    visits = []
    async with shown(tmp_path / "state") as daemon:
        status = daemon.service.reports.status

        def counting(key):
            visits.append(key)
            return status(key) | {"waiting": len(visits)}

        daemon.service.reports.status = counting
        address = f"http://127.0.0.1:{daemon.port}/?variable={quote(HOSTILE)}"
        dom, log = await asyncio.to_thread(in_chromium, address, tmp_path / "browser")
    assert f"<dt>waiting</dt><dd>{len(visits)}</dd>" in dom and len(visits) > 1
    assert "<title>garden · ebbnet</title>" in dom and dom.count("<script>") == 1
    assert "<th>&lt;b&gt;</th>" in dom and 'class="stale"' not in dom
    assert "CONSOLE" not in log  # nothing was blocked, and nothing threw
