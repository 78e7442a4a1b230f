"""What the daemon's benchmarks share: a daemon in a child process, and messages to send it."""

import asyncio
import json
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import msgspec

import ebbnet
from benchmarks.support import load, network_path
from ebbnetd.protocol.encoding import decode

pack = msgspec.msgpack.encode


class Served:
    """`ebbnet serve` for the length of a `with` block, which begins once it is ready."""

    def __init__(self, *arguments):
        self._command = [sys.executable, "-m", "ebbnetd", "serve", *map(str, arguments)]

    def __enter__(self):
        start = time.perf_counter()
        command = [*self._command, "--metrics", "127.0.0.1:0"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        for line in self.process.stderr:
            if not line.startswith("{"):
                sys.stderr.write(line)
            elif (entry := json.loads(line))["event"] == "starting":
                self._address = entry["metrics"]
            elif entry["event"] == "ready":
                self.seconds_to_ready = time.perf_counter() - start
                return self
        raise RuntimeError("the daemon ended before it was ready")

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def metric(self, name):
        with urllib.request.urlopen(f"{self._address}/metrics") as page:
            lines = page.read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def serve_alarm(server, model, *flags):
    state = server.folder / "state" / model
    arguments = ("--name", model, "--broker", server.url, "--state", state, *flags)
    return Served(network_path("alarm"), *arguments)


@contextmanager
def child(*arguments):
    """Runs `python -m ...`, which prints a line when it is ready."""
    with subprocess.Popen([sys.executable, "-m", *arguments], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def alarm_cases(count, seed):
    """With 30% of the values missing."""
    rows = load("alarm").sample(count, seed=seed, missing=0.3)
    return list(load("alarm").vocabulary.decode(ebbnet.Cases(rows)))


def singles(count, run):
    cases = alarm_cases(5000, seed=2027)
    return [pack(cases[n % 5000] | {"_id": f"{run}-{n}"}) for n in range(count)]


def batches(count, run):
    """Of 1,000 cases, as columns and rows."""
    names = load("alarm").variables
    rows = [list(map(case.get, names)) for case in alarm_cases(5000, seed=2027)]
    for first in range(0, 1000 * count, 1000):
        marked = [[*rows[n % 5000], f"{run}-{n}"] for n in range(first, first + 1000)]
        yield pack({"_columns": [*names, "_id"], "_rows": marked})


def marker(name):
    """No cases. Its receipt comes when all that went before can be queried."""
    return pack({"_cases": [], "_receipt": name})


class Replies:
    """When each reply arrived, by its id."""

    def __init__(self):
        self._futures = {}

    def deliver(self, message):
        now, reply = time.perf_counter(), decode(message.payload)
        if not (future := self[reply["id"]]).done():
            future.set_result((now, reply))

    def __getitem__(self, name):
        return self._futures.setdefault(name, asyncio.get_running_loop().create_future())
