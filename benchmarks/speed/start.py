"""How soon the command is of use: its help, and a daemon with and without compiled kernels.

python -m benchmarks.speed start [help] [serve]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.served import Served
from benchmarks.speed.table import slowness
from benchmarks.support import network_path, timed
from tests.brokers.servers import SERVERS

HELP_SECONDS, FIRST_START_SECONDS = 0.3, 30


def lines(*parts):
    if not parts or "help" in parts:
        yield slowness("`ebbnet --help`", quickest(command, "--help"), "limit", HELP_SECONDS, 1)
    if not parts or "serve" in parts:
        yield from serve()


def serve():
    with (
        tempfile.TemporaryDirectory() as folder,
        SERVERS["mosquitto"](Path(folder)) as broker,
        patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/kernels"),
    ):
        arguments = (network_path("alarm"), "--broker", broker.url, "--state", f"{folder}/state")
        first, *later = (_until_ready(*arguments) for _ in range(4))
    yield slowness("`ebbnet serve` to ready, compiling", first, "limit", FIRST_START_SECONDS, 1)
    imports = quickest(subprocess.check_call, [sys.executable, "-c", "import numba"])
    yield slowness("`ebbnet serve` to ready, compiled", min(later), "import numba", imports, None)


def command(*arguments):
    line = [sys.executable, "-m", "ebbnetd", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


def quickest(function, *arguments, seconds=2):
    """The least time of a call, from up to 30 that stop once they have taken about so long."""
    times = []
    while len(times) < 30 and sum(times) < seconds:
        times.append(timed(function, *arguments)[0])
    return min(times)


def _until_ready(*arguments):
    with Served(*arguments) as daemon:
        return daemon.seconds_to_ready
