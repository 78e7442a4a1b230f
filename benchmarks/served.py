"""What the daemon's benchmarks share: a daemon in a child process, and messages to send it."""

import asyncio
import itertools
import json
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

import ebbnet
from benchmarks.support import load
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

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def page(self, path):
        with urllib.request.urlopen(self._address + path) as page:
            return page.read().decode()

    def metric(self, name):
        lines = self.page("/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


@contextmanager
def child(*arguments):
    """Runs `python -m ...`, which prints a line when it is ready."""
    with subprocess.Popen([sys.executable, "-m", *arguments], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def sampled_cases(count, seed, network="alarm", missing=0.3):
    rows = load(network).sample(count, seed=seed, missing=missing)
    return list(load(network).vocabulary.decode(ebbnet.Cases(rows)))


class Stream(NamedTuple):
    """`cases` cases, which repeat after 5,000 but for their ids."""

    cases: int
    network: str = "alarm"
    missing: float = 0.3
    ids: str | None = "a"  # how each begins
    encode: Callable = pack

    def singles(self):
        return list(map(self.encode, self._cases()))

    def batches(self):
        """Of 1,000 cases, as columns and rows."""
        names, cases = load(self.network).variables, self._sample()
        rows = [list(map(case.get, names)) for case in cases]
        for first in range(0, self.cases, 1000):
            marked = [[*rows[n % len(rows)], self._id(n)] for n in range(first, first + 1000)]
            yield self.encode({"_columns": [*names, "_id"], "_rows": marked})

    def _sample(self):
        return sampled_cases(5000, 2027, self.network, self.missing)

    def _cases(self):
        for number, case in zip(range(self.cases), itertools.cycle(self._sample())):
            yield case | {"_id": self._id(number)} if self.ids else case

    def _id(self, number):
        return self.ids and f"{self.ids}-{number}"


def marker(name, encode=pack):
    """No cases. Its receipt comes when all that went before can be queried."""
    return encode({"_cases": [], "_receipt": name})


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
