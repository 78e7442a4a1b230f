"""`ebbnet` as users run it: in a process of its own."""

import asyncio
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.brokers.servers import HOST, free_port
from tests.brokers.waiting import until

EBBNET = [sys.executable, "-m", "ebbnetd"]
# Enough to compile the kernels on a slow machine.
START_SECONDS = 180

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(port, path):
    """The status and the text of a page, or (0, "") if nothing answers."""
    try:
        with _direct.open(f"http://{HOST}:{port}{path}", timeout=10) as page:
            return page.status, page.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except OSError:
        return 0, ""


async def run(*command, given=b"", environment=None):
    """The finished process, with its output as text."""
    done = await asyncio.to_thread(
        subprocess.run,
        list(map(str, command)),
        input=given,
        capture_output=True,
        env=os.environ | (environment or {}),
        timeout=START_SECONDS,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


class Daemon:
    """`ebbnet serve ARGUMENTS`, with its state and its log in `folder`."""

    def __init__(self, folder, *arguments, environment=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.state, self.port = self.folder / "state", free_port()
        self._arguments = [*arguments, "--state", self.state, "--metrics", f"{HOST}:{self.port}"]
        self._environment = os.environ | (environment or {})
        self.process = None

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            self.kill()
            raise
        return self

    async def __aexit__(self, *_):
        self.kill()

    def launch(self):
        with (self.folder / "log.txt").open("a") as log:
            command = [*EBBNET, "serve", *map(str, self._arguments)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment)

    async def start(self):
        self.launch()
        await self.ready()

    async def ready(self):
        await until(self.is_ready, START_SECONDS, every=0.05)

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return await asyncio.to_thread(self.process.wait, 60)

    @property
    def log(self):
        return (self.folder / "log.txt").read_text()

    def get(self, path):
        return get(self.port, path)

    def is_ready(self):
        assert self.process.poll() is None, f"the daemon has ended:\n{self.log[-3000:]}"
        return self.get("/readyz")[0] == 200

    def samples(self, name, **labels):
        return [
            sample
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))
