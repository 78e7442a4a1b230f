"""Several daemons that serve one model on Kafka."""

import asyncio
import random
import shutil
import signal
from pathlib import Path

from tests.brokers.daemons import Daemon
from tests.brokers.waiting import until

SESSION_SECONDS = 2


class Fleet:
    """Its block ends every daemon. `model_settings` and `settings` are lines of TOML."""

    def __init__(self, folder, url, model, network, model_settings="", settings=""):
        self._folder, self.daemons = Path(folder), []
        self._config = self._folder / "ebbnet.toml"
        self._config.write_text(
            f'broker.url = "{url}"\n'
            f"[fleet]\nsession_seconds = {SESSION_SECONDS}\npartitions = 4\n"
            f"{settings or 'checkpoint_seconds = 0.5'}\n"
            f'[models.{model}]\nnetwork = "{network}"\n{model_settings}\n'
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for daemon in self.daemons:
            daemon.kill()

    async def join(self, role="member"):
        folder = self._folder / f"daemon-{len(self.daemons)}"
        self.daemons.append(daemon := Daemon(folder, "--config", self._config, "--fleet", role))
        await daemon.start()
        return daemon

    async def settled(self, daemons, shards):
        """Waits until each shard has one owner, and the shares are even."""

        def is_settled():
            shares = list(map(shards_of, daemons))
            sizes = list(map(len, shares))
            dealt = sorted(shard for share in shares for shard in share) == list(range(shards))
            return dealt and max(sizes) - min(sizes) <= 1 and all(d.is_ready() for d in daemons)

        await until(is_settled, seconds=90, every=0.1)


def shards_of(daemon):
    return [int(sample.labels["shard"]) for sample in daemon.samples("ebbnet_version")]


def kill_with_its_disk(daemon):
    daemon.kill()
    shutil.rmtree(daemon.state, ignore_errors=True)


async def upset(daemons, broker, faults, seed):
    """Each fault is "kill", "stop", "pause" or "broker". A daemon that ends loses its disk."""
    chance = random.Random(seed)
    for fault in faults:
        await asyncio.sleep(chance.uniform(0, 3))
        owners = await until(lambda: list(filter(shards_of, daemons)), seconds=90, every=0.1)
        assert all(daemon.process.poll() is None for daemon in daemons), "a daemon has given up"
        daemon = chance.choice(owners)
        if fault == "broker":
            await asyncio.to_thread(broker.restart)
        elif fault == "pause":
            daemon.process.send_signal(signal.SIGSTOP)
            await asyncio.sleep(SESSION_SECONDS * chance.uniform(0.5, 2.5))
            daemon.process.send_signal(signal.SIGCONT)
        else:
            assert fault == "kill" or await daemon.stop() == 0, daemon.log[-3000:]
            kill_with_its_disk(daemon)
            daemon.launch()
