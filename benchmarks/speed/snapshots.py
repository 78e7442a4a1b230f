"""Showing and storing a large model: its versions and checkpoints, its metrics and its page.

python -m benchmarks.speed snapshots [barley|diabetes|link]...

Any other network's name times its versions too. Each time is the median of several.
"""

import asyncio
import gzip
import os
import statistics
import tempfile
from pathlib import Path

import pyagrum

from benchmarks.served import Served, sampled_cases
from benchmarks.speed.table import slowness, speed
from benchmarks.support import load, network_path, timed
from ebbnetd.assembly.checks import rules_for
from ebbnetd.client import Client
from ebbnetd.service.writing.opening import last_checkpoint, open_model
from ebbnetd.service.writing.view import View
from ebbnetd.settings import settings_for
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.packing import pack
from tests.brokers.servers import Mosquitto

CASES = 20
# Learning stands still while a copy is taken.
PAUSE_SECONDS = 0.02
PAGE_SECONDS = 0.1


def median(function, *arguments, times=7):
    return statistics.median(timed(function, *arguments)[0] for _ in range(times))


def write_and_sync(path, data):
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def states(name, place):
    network, settings = load(name), settings_for(network_path(name))
    model, bif = settings.model(), str(place / "peer.bif")
    with StateFolder(place / "state") as folder:
        rules = rules_for(model, network, settings)
        ledger, keeper = open_model(folder, network, model, rules, print)
        ledger.learners.engine.learn(network.sample(CASES, seed=2027))
        Path(bif).write_bytes(gzip.decompress(network_path(name).read_bytes()))
        theirs = pyagrum.loadBN(bif)

        for what, take in ("tables for queries", View.of), ("a checkpoint", keeper.checkpoint_of):
            yield slowness(f"Take {what}, {name}", median(take, ledger), "limit", PAUSE_SECONDS, 1)

        data, ours = pack(ledger.state()), median(keeper.checkpoint_of(ledger))
        plain = median(write_and_sync, place / "plain", data)
        work = f"Store a checkpoint, {name}, {len(data) / 1e6:.0f} MB"
        yield slowness(work, ours, "write and fsync", plain, None)

        ours = median(lambda: keeper.version_of(ledger, "requested")())
        saving = median(
            lambda: pyagrum.saveBN(theirs, bif, allowModificationWhenSaving=True), times=3
        )
        yield speed(f"Take and store a version, {name}", ours, "pyAgrum saves BIF", saving, 1)

        loading = median(pyagrum.loadBN, bif, times=1)
        for what, read in {
            "version": lambda: keeper.learners_of(keeper.find(0)),
            "checkpoint": lambda: last_checkpoint(keeper, print),
        }.items():
            yield speed(f"Load a {what}, {name}", median(read), "pyAgrum loads BIF", loading, 1)


async def publish(name, url):
    async with Client(name, url) as client:
        await client.publish(sampled_cases(CASES, 2027, name, missing=0))


def pages(name, place):
    with (
        Mosquitto(place / "broker") as server,
        Served(network_path(name), "--broker", server.url, "--state", place / "state") as daemon,
    ):
        asyncio.run(publish(name, server.url))
        for what, path in ("/metrics", "/metrics"), ("The status page", "/"):
            work = f"{what}, {name}, {len(daemon.page(path)) / 1000:,.0f} kB"
            yield slowness(work, median(daemon.page, path), "limit", PAGE_SECONDS, 1)


def lines(*names):
    for name in names or ("barley", "diabetes", "link"):
        with tempfile.TemporaryDirectory() as place:
            yield from (pages if name == "link" else states)(name, Path(place))
