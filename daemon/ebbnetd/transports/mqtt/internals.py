"""All that we use of aiomqtt's and paho's private parts. Their minor versions are pinned.

aiomqtt 2 acknowledges a message on arrival, which loses cases in a crash, and hides the broker's
answers to CONNECT and PUBLISH. paho makes three system calls to read a message and one to
acknowledge it, and each is a chance to lose the GIL to a worker thread.
"""

import socket
import struct
import time
from collections.abc import Sequence
from typing import Any, cast

import aiomqtt
import paho.mqtt.client as paho
from paho.mqtt.exception import MalformedPacket
from paho.mqtt.properties import VariableByteIntegers

# No less than a TLS record, whose remainder would wait where the event loop cannot see it.
READ_SIZE = 16384
UNSPECIFIED_ERROR = 0x80


def paho_of(client: aiomqtt.Client) -> paho.Client:
    return client._client


def acknowledge(client: paho.Client, packet_ids: Sequence[int]) -> None:
    """Sends a PUBACK for each id, all in one write."""
    packets = b"".join([struct.pack("!BBH", paho.PUBACK, 2, number) for number in packet_ids])
    client._packet_queue(paho.PUBACK, packets, 0, 1)


def hang_up(client: paho.Client) -> None:
    client._sock_close()


def excuse_silence(client: paho.Client) -> None:
    """paho gives up on a broker whose answer to a ping lies unread. It still sends the next."""
    client._ping_t = 0
    client._last_bytes_received = time.monotonic()


def tolerate_odd_packets(client: paho.Client) -> None:
    """paho hangs up on two packets that would come again on the next connection, for ever.

    One is a PUBLISH with a property that it dislikes, such as text with a byte order mark, which
    the standard allows. It is read without its properties. The other is a PUBACK with a reason
    code that is not meant for it, as Mosquitto sends for a message over its `message_size_limit`.
    """
    handle = client._packet_handle

    def handle_or_mend() -> Any:
        try:
            return handle()
        except MalformedPacket:
            command, packet = client._in_packet["command"], client._in_packet["packet"]
            if command & 0xF0 == paho.PUBLISH:
                has_id = bool(command & 0b110)
                start = 2 + int.from_bytes(packet[:2]) + 2 * has_id
                sizes = VariableByteIntegers.decode(packet[start:])  # type: ignore[no-untyped-call]
                packet[start : start + sum(sizes)] = b"\0"
            elif command == paho.PUBACK:
                packet[2:] = [UNSPECIFIED_ERROR]
            return handle()

    client._packet_handle = handle_or_mend  # type: ignore[method-assign]


class ReadAhead:
    """Takes the place of a client's socket, and reads from it in large pieces."""

    def __init__(self, client: paho.Client) -> None:
        self._socket = cast(socket.socket, client.socket())
        self._buffer, self._at = b"", 0
        self.send, self.close = self._socket.send, self._socket.close
        self.fileno, self.setblocking = self._socket.fileno, self._socket.setblocking
        self._client, self._may_read = client, False
        client._sock = cast(socket.socket, self)

    def read_packets(self, seconds: float, refill: bool) -> bool:
        """Has the client handle packets for about so long. True if some are left in the buffer."""
        self._may_read, stop = refill, time.perf_counter() + seconds
        while self._client.loop_read() == paho.MQTT_ERR_SUCCESS and self._at < len(self._buffer):
            if time.perf_counter() > stop:
                return True
        return False

    def recv(self, buffer_size: int) -> bytes:
        if self._at == len(self._buffer):
            if not self._may_read:
                raise BlockingIOError
            self._may_read = False
            self._buffer, self._at = self._socket.recv(max(buffer_size, READ_SIZE)), 0
        piece = self._buffer[self._at : self._at + buffer_size]
        self._at += len(piece)
        return piece
