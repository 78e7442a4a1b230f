"""One connection to an MQTT broker, from CONNECT until it ends."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import aiomqtt
import paho.mqtt.client as paho
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError, BrokerUnreachable, Message
from ebbnetd.transports.mqtt import internals
from ebbnetd.transports.mqtt.limits import Limits
from ebbnetd.transports.mqtt.options import (
    client_for,
    explain,
    explain_ending,
    properties_of,
    refusal,
)

T = TypeVar("T")

# How long parsing may keep the event loop from a query.
TURN_SECONDS = 0.00025
GOODBYE_SECONDS = 2


class Connection:
    """With a `session` name the broker keeps our messages while we are away."""

    def __init__(
        self,
        broker: Broker,
        on_message: Callable[[paho.MQTTMessage], None],
        session: str | None = None,
    ) -> None:
        self._address = broker.address
        self._loop = asyncio.get_running_loop()
        self._client = client_for(broker, session)
        self._paho = internals.paho_of(self._client)
        internals.tolerate_odd_packets(self._paho)
        self._paho.manual_ack_set(True)
        self._paho.disable_logger()
        self._aiomqtt_on_connect: Any = self._paho.on_connect
        self._paho.on_connect = self._on_connect
        self._paho.on_message = lambda _client, _data, message: on_message(message)
        self._paho.on_publish = self._on_publish
        self._paho.on_unsubscribe = None
        self._paho.on_disconnect = self._on_disconnect
        self.limits = Limits(self._address, None)
        self.session_present = self._answered = False
        self._ended: asyncio.Future[str] = self._loop.create_future()
        self._unconfirmed: dict[int, asyncio.Future[ReasonCode]] = {}
        self._read_ahead: internals.ReadAhead | None = None
        self._pause: asyncio.TimerHandle | None = None
        self._reading = self._more_to_read = False

    async def __aenter__(self) -> Self:
        entering = asyncio.create_task(self._client.__aenter__())
        try:
            await self._enter(entering)
        except BaseException:
            entering.cancel()
            await asyncio.gather(entering, return_exceptions=True)
            internals.hang_up(self._paho)
            raise
        if self._paho.socket():
            self._read_ahead = internals.ReadAhead(self._paho)
            self._paho.on_socket_register_write = self._write_soon
            self._watch_socket()
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if connected := self._paho.socket():
                with contextlib.suppress(OSError):
                    async with asyncio.timeout(GOODBYE_SECONDS):
                        await self._say_goodbye(connected.fileno())
        finally:
            internals.hang_up(self._paho)
            self._end("closed")

    async def ended(self) -> str:
        """Waits until the connection breaks, and says why."""
        return await asyncio.shield(self._ended)

    async def subscribe(self, filters: Sequence[str], qos: int, seconds: float = 10) -> None:
        self.limits.check_filters(filters, qos)
        wanted = [(name, SubscribeOptions(qos)) for name in filters]
        answer = asyncio.create_task(self._client.subscribe(wanted, timeout=seconds))
        try:
            codes: Sequence[Any] = await self._answer(answer, f"subscribing to {filters}")
        except aiomqtt.MqttError as error:
            raise explain(self._address, error) from None
        except ValueError as error:
            raise BrokerError(f"cannot subscribe to {filters}: {error}") from None
        finally:
            answer.cancel()
        for name, code in zip(filters, codes, strict=False):
            if code.value != qos:
                raise refusal(
                    f"{self._address} answered {str(code)!r} when asked for {name} at QoS {qos}; "
                    "check its ACL and its maximum QoS",
                    code,
                )

    def unsubscribe(self, name: str) -> None:
        self._paho.unsubscribe(name)

    def pause(self) -> None:
        """Stops reading, so that TCP holds the broker back."""
        if self._read_ahead and self._paho.socket() and not self._pause:
            self._loop.remove_reader(self._read_ahead.fileno())
            self._stay_paused()

    def resume(self) -> None:
        if self._pause:
            self._pause.cancel()
            self._pause = None
            self._watch_socket()

    def acknowledge(self, packet_ids: Sequence[int]) -> None:
        if packet_ids and self._paho.socket():
            internals.acknowledge(self._paho, packet_ids)

    def send(self, message: Message) -> None:
        self._queue(message, qos=0)
        self._write()

    async def publish(self, messages: Sequence[Message]) -> None:
        """Sends at QoS 1, within the broker's window, and waits for its answers."""
        answers: list[asyncio.Future[ReasonCode]] = []
        for message in messages:
            while len(self._unconfirmed) >= self.limits.window:
                await self._answer(next(iter(self._unconfirmed.values())), "publishing")
            answers.append(self._loop.create_future())
            self._unconfirmed[self._queue(message, qos=1)] = answers[-1]
        for message, answer in zip(messages, answers, strict=True):
            if (code := await self._answer(answer, "publishing")).is_failure:
                raise refusal(f"{self._address} refused {message.topic}: {code}", code)

    async def _enter(self, entering: asyncio.Task[Any]) -> None:
        either: list[asyncio.Future[Any]] = [entering, self._ended]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            # The socket is opened on a thread, which would go on and leave it open.
            await asyncio.wait(either, timeout=1, return_when=asyncio.FIRST_COMPLETED)
            raise
        if not (entering.done() or self._answered):
            raise BrokerUnreachable(
                f"{self._address} hung up without a word; it may need TLS (mqtts://) or a client "
                "certificate (cert_file), or not speak MQTT 5 on that port"
            )
        try:
            await entering
        except aiomqtt.MqttError as error:
            raise explain(self._address, error) from None

    async def _say_goodbye(self, descriptor: int) -> None:
        """Lets the broker hang up first, which paho does not wait for.

        Closing a socket with messages unread resets it, and our last acknowledgements are lost.
        """
        with socket.socket(fileno=socket.dup(descriptor)) as lingering:
            lingering.setblocking(False)
            self._paho.disconnect()  # behind whatever is still to be written
            await self.ended()
            while await self._loop.sock_recv(lingering, internals.READ_SIZE):  # noqa: ASYNC110
                await asyncio.sleep(0)  # `sock_recv` does not yield while there is data

    def _queue(self, message: Message, qos: int) -> int:
        """Returns the message's packet id."""
        self.limits.check_message(message, qos)
        try:
            sent = self._paho.publish(
                message.topic, message.payload, qos, properties=properties_of(message)
            )
        except ValueError as error:
            raise BrokerError(f"cannot send to {message.topic[:200]!r}: {error}") from None
        if sent.rc != paho.MQTT_ERR_SUCCESS:
            raise BrokerUnreachable(f"the connection to {self._address} is broken")
        return sent.mid

    async def _answer(self, answer: asyncio.Future[T], doing: str) -> T:
        if not answer.done():
            either: list[asyncio.Future[Any]] = [answer, self._ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise BrokerUnreachable(f"lost {self._address} while {doing}: {self._ended.result()}")
        return answer.result()

    def _end(self, reason: str) -> None:
        if not self._ended.done():
            self._ended.set_result(reason)

    def _stay_paused(self) -> None:
        if self._paho.socket():
            internals.excuse_silence(self._paho)
            self._pause = self._loop.call_later(0.5, self._stay_paused)

    def _watch_socket(self) -> None:
        if self._read_ahead and self._paho.socket():
            self._loop.add_reader(self._read_ahead.fileno(), self._on_readable, self._read_ahead)

    def _on_readable(self, read_ahead: internals.ReadAhead) -> None:
        if not self._more_to_read:
            self._read(read_ahead)

    def _read(self, read_ahead: internals.ReadAhead) -> None:
        self._reading, self._more_to_read = True, False
        try:
            self._more_to_read = read_ahead.read_packets(TURN_SECONDS, refill=not self._pause)
        except Exception as error:
            internals.hang_up(self._paho)
            self._end(f"an unreadable packet: {error!r}")
        self._reading = False
        self._write()
        if self._more_to_read:
            self._loop.call_soon(self._read, read_ahead)

    def _write_soon(self, *_: object) -> None:
        self._loop.call_soon(self._write)

    def _write(self) -> None:
        """aiomqtt takes two turns of the loop to write. paho deadlocks if asked while it reads."""
        if self._paho.want_write() and not self._reading:
            self._paho.loop_write()
            if self._paho.want_write() and (connected := self._paho.socket()):
                self._loop.add_writer(connected.fileno(), self._write)

    def _on_connect(
        self, client: Any, data: Any, flags: paho.ConnectFlags, code: ReasonCode, limits: Any
    ) -> None:
        self._answered = True
        self.session_present = flags.session_present
        self.limits = Limits(self._address, limits)
        self._aiomqtt_on_connect(client, data, flags, code, limits)

    def _on_disconnect(self, _client: Any, _data: Any, _: Any, code: ReasonCode, __: Any) -> None:
        self._end(explain_ending(code))

    def _on_publish(self, _client: Any, _data: Any, number: int, code: ReasonCode, _: Any) -> None:
        if answer := self._unconfirmed.pop(number, None):
            answer.set_result(code)
