"""Follows a page of the manual as its reader would: each example in turn, in one folder."""

import os
import re
import shlex
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from tests.brokers.daemons import Daemon, run

ROOT = Path(__file__).parents[2]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def commands(page):
    """Each command after a `$`, with the lines that the page shows it to print."""
    steps = re.split(r"^\$ ", "".join(examples(page, "console")).replace("\\\n", ""), flags=re.M)
    return [(lines[0], lines[1:]) for lines in map(str.splitlines, steps[1:])]


class Reader(AsyncExitStack):
    """Works in the present folder. A broker that the page names, or leaves out, is `url`."""

    def __init__(self, url):
        super().__init__()
        self.url = url
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = {"EBBNET_BROKER_URL": url, "PATH": path, "COLUMNS": "100"}

    def keep(self, name, text):
        """A file that the page takes its reader to have."""
        Path(name).write_text(text)

    async def follow(self, page):
        for command, shown in commands(page):
            await self.type(command, shown)
        if program := "\n".join(examples(page, "python")):
            done = await run(sys.executable, "-c", program, environment=self.environment)
            assert done.returncode == 0, done.stderr

    async def type(self, command, shown=()):
        """A shown line may end in `...`. `ebbnet serve` goes on until the reader is done."""
        command = re.sub(r"(?<=--broker )\S+", self.url, command)
        if command.startswith("ebbnet serve "):
            arguments = shlex.split(command)[2:]
            await self.enter_async_context(
                Daemon("daemon", *arguments, environment=self.environment)
            )
            return
        done = await run("bash", "-o", "pipefail", "-c", command, environment=self.environment)
        printed = " ".join((done.stderr + done.stdout).split())
        assert done.returncode == 0, f"{command}\n{printed}"
        for line in shown:
            assert " ".join(line.removesuffix("...").split()) in printed, command
