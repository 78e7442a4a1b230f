"""An MQTT broker for trying ebbnet out: on loopback, in memory, in a child process."""

import asyncio
import logging
import random
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ebbnetd.children import child, end_with_parent
from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError
from ebbnetd.transports.tasks import Tasks

HOST = "127.0.0.1"
ROUTER = """
id = 0
[router]
max_connections = 1000
max_outgoing_packet_count = 200
max_segment_size = 8388608
max_segment_count = 32
"""
LISTENER = """
[{protocol}.1]
name = "{protocol}"
listen = "{host}:{port}"
next_connection_delay_ms = 1
[{protocol}.1.connections]
connection_timeout_ms = 60000
max_payload_size = 16777216
max_inflight_count = 100
dynamic_filters = true
"""


@asynccontextmanager
async def embedded_broker(port: int | None = None) -> AsyncIterator[None]:
    """Serves MQTT 5 on `port` and MQTT 3.1.1 on the next, for the length of the block.

    Daemons on one machine share the broker. If its owner stops, another starts it again.
    """
    port = port or Broker().hosts[0][1]
    tasks = Tasks()
    tasks.start(_keep_running(port))
    try:
        async with asyncio.timeout(20):
            while not await _answers(port):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
    except TimeoutError:
        await tasks.stop()
        raise BrokerError(
            f"the embedded broker did not start on {HOST}:{port}; free that port and the next, "
            "or name a broker with --broker"
        ) from None
    try:
        yield
    finally:
        await tasks.stop()


def free_port() -> int:
    """A port that is free, as is the next.

    It lies below those that systems give to outgoing connections, so none of them takes it first.
    """
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000, 2)
        with suppress(OSError), socket.socket() as one, socket.socket() as other:
            one.bind((HOST, port))
            other.bind((HOST, port + 1))
            return port


async def _keep_running(port: int) -> None:
    while True:
        if not await _answers(port):
            async with child(__name__, str(port)) as process:
                await process.wait()
        await asyncio.sleep(1)


async def _answers(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection(HOST, port)
    except OSError:
        return False
    writer.close()
    return True


def _serve(port: int) -> None:
    import iotcore

    logging.disable()  # rumqttd logs every packet as an error
    listeners = [
        LISTENER.format(protocol=protocol, host=HOST, port=number)
        for protocol, number in (("v5", port), ("v4", port + 1))
    ]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "broker.toml")
        settings.write_text(ROUTER + "".join(listeners))
        broker = iotcore.Broker(listen=HOST, config_path=str(settings))
    end_with_parent()
    broker.run_forever()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
