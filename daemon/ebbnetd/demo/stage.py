"""A broker and a daemon that are the demo's alone, and leave nothing behind."""

import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import ebbnet
from ebbnet.examples import chest_clinic
from ebbnetd.children import child
from ebbnetd.client import Client, NoReply
from ebbnetd.transports.broker import ENVIRONMENT_PREFIX, Broker
from ebbnetd.transports.embedded import HOST, embedded_broker, free_port


@asynccontextmanager
async def stage() -> AsyncIterator[tuple[Client, str]]:
    """A client of the ready daemon, and the address of its pages."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ebbnet-demo-")))
        network, log = folder / "clinic.net", folder / "log.txt"
        ebbnet.save(chest_clinic(), network)
        await stack.enter_async_context(embedded_broker(port := free_port()))
        url, pages = f"mqtt://{HOST}:{port}", f"{HOST}:{free_port()}"
        serve = ["serve", network, "--broker", url, "--state", folder, "--metrics", pages]
        daemon = await stack.enter_async_context(
            child(
                "ebbnetd.demo.daemon", *map(str, serve), output=stack.enter_context(log.open("wb"))
            )
        )
        client = await stack.enter_async_context(Client("clinic", Broker(url), timeout=0.1))
        while not await _answers(client):
            if daemon.returncode is not None:
                raise ebbnet.EbbnetError(f"the demo's daemon stopped: {log.read_text()[-2000:]}")
        client.timeout = 10
        yield client, f"http://{pages}"


async def _answers(client: Client) -> bool:
    with suppress(NoReply):
        return bool(await client.control("status"))
    return False


def forget_broker_settings() -> None:
    """TLS and credentials in the environment are meant for another broker than this one."""
    for name in [name for name in os.environ if name.startswith(ENVIRONMENT_PREFIX)]:
        del os.environ[name]
