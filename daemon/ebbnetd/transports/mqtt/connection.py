"""One connection to an MQTT broker, from CONNECT until it ends."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import aiomqtt
import paho.mqtt.client as paho
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError, BrokerUnreachable, Message
from ebbnetd.transports.mqtt import internals
from ebbnetd.transports.mqtt.options import client_for, explain, properties_of

# How long parsing may keep the event loop from a query.
TURN_SECONDS = 0.00025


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
        self._paho.manual_ack_set(True)
        self._paho.disable_logger()
        self._paho.on_message = lambda _client, _data, message: on_message(message)
        self._paho.on_publish = self._on_publish
        self._aiomqtt_on_connect: Any = self._paho.on_connect
        self._paho.on_connect = self._on_connect
        self._aiomqtt_on_disconnect: Any = self._paho.on_disconnect
        self._paho.on_disconnect = self._on_disconnect
        self._unanswered: asyncio.Future[None] = self._loop.create_future()
        self._answered = False
        self._unconfirmed: dict[int, asyncio.Future[str | None]] = {}
        self._read_ahead: internals.ReadAhead | None = None
        self.paused = False
        self._reading = self._more_to_read = False
        self._fault = ""
        self.session_present = False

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
            self.resume()
        self._ended = asyncio.create_task(self._until_the_end())
        return self

    async def __aexit__(self, *_: object) -> None:
        with contextlib.suppress(aiomqtt.MqttError, TimeoutError):
            async with asyncio.timeout(2):
                await self._client.__aexit__(None, None, None)
        internals.hang_up(self._paho)
        self._ended.cancel()
        await asyncio.wait([self._ended])

    async def ended(self) -> str:
        """Waits until the connection breaks, and says why."""
        return await asyncio.shield(self._ended)

    async def subscribe(self, filters: Sequence[str], qos: int, seconds: float = 10) -> None:
        wanted = [(name, SubscribeOptions(qos)) for name in filters]
        answer = asyncio.create_task(self._client.subscribe(wanted, timeout=seconds))
        try:
            await asyncio.wait([answer, self._ended], return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise BrokerUnreachable(f"{self._address} hung up on subscribing to {filters}")
            codes: Sequence[Any] = answer.result()
        except aiomqtt.MqttError as error:
            raise explain(self._address, error) from None
        except ValueError as error:
            raise BrokerError(f"cannot subscribe to {filters}: {error}") from None
        finally:
            answer.cancel()
        for name, code in zip(filters, codes, strict=False):
            if code.value != qos:
                raise BrokerError(
                    f"{self._address} answered {str(code)!r} when asked for {name} at QoS {qos}; "
                    "check its ACL and its maximum QoS"
                )

    def pause(self) -> None:
        """Stops reading, so that TCP holds the broker back."""
        if self._read_ahead and self._paho.socket():
            self._loop.remove_reader(self._read_ahead.fileno())
            self.paused = True

    def resume(self) -> None:
        if self._read_ahead and self._paho.socket():
            self._loop.add_reader(self._read_ahead.fileno(), self._on_readable, self._read_ahead)
            self.paused = False

    def acknowledge(self, packet_ids: Sequence[int]) -> None:
        if packet_ids and self._paho.socket():
            internals.acknowledge(self._paho, packet_ids)

    def send(self, message: Message) -> None:
        self._queue(message, qos=0)
        self._write()

    async def publish(self, messages: Sequence[Message]) -> None:
        """Sends at QoS 1, within the broker's window, and waits for its answers."""
        answers = []
        for message in messages:
            while len(self._unconfirmed) >= self._send_window:
                await self._confirmation(next(iter(self._unconfirmed.values())))
            answers.append(self._loop.create_future())
            self._unconfirmed[self._queue(message, qos=1)] = answers[-1]
        for message, answer in zip(messages, answers, strict=True):
            if refusal := await self._confirmation(answer):
                raise BrokerError(f"{self._address} refused {message.topic}: {refusal}")

    async def _enter(self, entering: asyncio.Task[Any]) -> None:
        either: list[asyncio.Future[Any]] = [entering, self._unanswered]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            # The socket is opened on a thread, which would go on and leave it open.
            await asyncio.wait(either, timeout=1, return_when=asyncio.FIRST_COMPLETED)
            raise
        if not entering.done():
            raise BrokerUnreachable(
                f"{self._address} hung up without a word; it may need TLS (mqtts://) or a client "
                "certificate (cert_file), or not speak MQTT 5 on that port"
            )
        try:
            entering.result()
        except aiomqtt.MqttError as error:
            raise explain(self._address, error) from None

    def _queue(self, message: Message, qos: int) -> int:
        """Returns the message's packet id."""
        if len(message.payload) + len(message.topic) + 256 > self._largest_packet:
            raise BrokerError(f"{self._address} takes no more than {self._largest_packet} bytes")
        # A broker hangs up on a topic like these, which an asker can put in `reply_to`.
        if not message.topic or not message.topic.isprintable():
            raise BrokerError(f"{message.topic!r} is not a valid MQTT topic")
        try:
            sent = self._paho.publish(
                message.topic, message.payload, qos, properties=properties_of(message)
            )
        except ValueError as error:
            raise BrokerError(f"cannot send to {message.topic[:200]!r}: {error}") from None
        if sent.rc != paho.MQTT_ERR_SUCCESS:
            raise BrokerUnreachable(f"the connection to {self._address} is broken")
        return sent.mid

    async def _confirmation(self, answer: asyncio.Future[str | None]) -> str | None:
        if not answer.done():
            either: list[asyncio.Future[Any]] = [answer, self._ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise BrokerUnreachable(f"the connection to {self._address} broke while publishing")
        return answer.result()

    async def _until_the_end(self) -> str:
        try:
            # Messages go to `on_message`, so this only ever raises.
            await anext(self._client.messages)
        except aiomqtt.MqttError as error:
            return self._fault or str(error.__cause__ or "the broker hung up")
        raise AssertionError

    def _on_readable(self, read_ahead: internals.ReadAhead) -> None:
        if not self._more_to_read:
            self._read(read_ahead)

    def _read(self, read_ahead: internals.ReadAhead) -> None:
        self._reading, self._more_to_read = True, False
        try:
            self._more_to_read = read_ahead.read_packets(TURN_SECONDS)
        except Exception as error:
            self._fault = f"an unreadable packet: {error!r}"
            self.pause()
            self._paho.disconnect()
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
            if self._paho.want_write() and (socket := self._paho.socket()):
                self._loop.add_writer(socket.fileno(), self._write)

    def _on_connect(
        self, client: Any, data: Any, flags: paho.ConnectFlags, code: ReasonCode, limits: Any
    ) -> None:
        self._answered = True
        self.session_present = flags.session_present
        self._send_window = min(getattr(limits, "ReceiveMaximum", 100), 100)
        self._largest_packet = getattr(limits, "MaximumPacketSize", 1 << 28)
        self._aiomqtt_on_connect(client, data, flags, code, limits)

    def _on_disconnect(self, *arguments: Any) -> None:
        # aiomqtt would wait out its timeout for a CONNACK that can no longer come.
        if not self._answered and not self._unanswered.done():
            self._unanswered.set_result(None)
        self._aiomqtt_on_disconnect(*arguments)

    def _on_publish(self, _client: Any, _data: Any, number: int, code: ReasonCode, _: Any) -> None:
        if answer := self._unconfirmed.pop(number, None):
            answer.set_result(str(code) if code.is_failure else None)
