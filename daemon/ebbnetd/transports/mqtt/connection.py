"""One connection to an MQTT broker, from CONNECT until it ends."""

import asyncio
import contextlib
import secrets
import socket
import ssl
from collections.abc import Callable, Sequence
from typing import Any, Self

import aiomqtt
import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError, BrokerUnreachable, Message
from ebbnetd.transports.mqtt import internals

# Throughput is at most this many messages a commit.
RECEIVE_WINDOW = 1000
NEVER_EXPIRES = 0xFFFFFFFF
KEEPALIVE_SECONDS = 15
TIMEOUT_SECONDS = 10
TRY_LATER = ("Server unavailable", "Server busy", "Quota exceeded", "Connection rate exceeded")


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
        self._client = _client(broker, session)
        self._paho = internals.paho_of(self._client)
        self._paho.manual_ack_set(True)
        self._paho.disable_logger()
        self._paho.on_message = lambda _client, _data, message: on_message(message)
        self._paho.on_publish = self._on_publish
        self._aiomqtt_on_connect: Any = self._paho.on_connect
        self._paho.on_connect = self._on_connect
        self._unconfirmed: dict[int, asyncio.Future[str | None]] = {}
        self._read_ahead: internals.ReadAhead | None = None
        self._paused = asyncio.Event()
        self._fault = ""
        self.session_present = False

    async def __aenter__(self) -> Self:
        try:
            await self._client.__aenter__()
        except BaseException as error:
            internals.hang_up(self._paho)
            if isinstance(error, aiomqtt.MqttError):
                raise self._explain(error) from None
            raise
        if self._paho.socket():
            self._read_ahead = internals.ReadAhead(self._paho)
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

    async def subscribe(self, filters: Sequence[str], qos: int) -> None:
        """Returns early if reading is paused, since the answer may be behind waiting messages."""
        options = SubscribeOptions(qos)
        answer = asyncio.create_task(self._client.subscribe([(f, options) for f in filters]))
        paused = asyncio.create_task(self._paused.wait())
        try:
            await asyncio.wait([answer, paused, self._ended], return_when=asyncio.FIRST_COMPLETED)
            if self._ended.done():
                raise BrokerUnreachable(f"{self._address} hung up on subscribing to {filters}")
            codes: Sequence[Any] = answer.result() if answer.done() else ()
        except aiomqtt.MqttError as error:
            raise self._explain(error) from None
        except ValueError as error:
            raise BrokerError(f"cannot subscribe to {filters}: {error}") from None
        finally:
            answer.cancel()
            paused.cancel()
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
            self._paused.set()

    def resume(self) -> None:
        if self._read_ahead and self._paho.socket():
            self._loop.add_reader(self._read_ahead.fileno(), self._read, self._read_ahead)
            self._paused.clear()

    @property
    def paused(self) -> bool:
        return self._paused.is_set()

    def acknowledge(self, packet_ids: Sequence[int]) -> None:
        if packet_ids and self._paho.socket():
            internals.acknowledge(self._paho, packet_ids)

    def send(self, message: Message, qos: int = 0) -> int:
        """Queues a message and returns its packet id."""
        if len(message.payload) + len(message.topic) + 256 > self._largest_packet:
            raise BrokerError(f"{self._address} takes no more than {self._largest_packet} bytes")
        # A broker hangs up on a topic like these, which an asker can put in `reply_to`.
        if not message.topic or not message.topic.isprintable():
            raise BrokerError(f"{message.topic!r} is not a valid MQTT topic")
        try:
            sent = self._paho.publish(
                message.topic, message.payload, qos, properties=_properties(message)
            )
        except ValueError as error:
            raise BrokerError(f"cannot send to {message.topic[:200]!r}: {error}") from None
        if sent.rc != paho.MQTT_ERR_SUCCESS:
            raise BrokerUnreachable(f"the connection to {self._address} is broken")
        return sent.mid

    async def publish(self, messages: Sequence[Message]) -> None:
        """Sends at QoS 1, within the broker's window, and waits for its answers."""
        answers = []
        for message in messages:
            while len(self._unconfirmed) >= self._send_window:
                await self._confirmation(next(iter(self._unconfirmed.values())))
            answers.append(self._loop.create_future())
            self._unconfirmed[self.send(message, qos=1)] = answers[-1]
        for message, answer in zip(messages, answers, strict=True):
            if refusal := await self._confirmation(answer):
                raise BrokerError(f"{self._address} refused {message.topic}: {refusal}")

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

    def _read(self, read_ahead: internals.ReadAhead) -> None:
        try:
            read_ahead.read_packets()
        except Exception as error:
            self._fault = f"an unreadable packet: {error!r}"
            self.pause()
            self._paho.disconnect()

    def _on_connect(
        self, client: Any, data: Any, flags: paho.ConnectFlags, code: ReasonCode, limits: Any
    ) -> None:
        self.session_present = flags.session_present
        self._send_window = min(getattr(limits, "ReceiveMaximum", 100), 100)
        self._largest_packet = getattr(limits, "MaximumPacketSize", 1 << 28)
        self._aiomqtt_on_connect(client, data, flags, code, limits)

    def _on_publish(self, _client: Any, _data: Any, number: int, code: ReasonCode, _: Any) -> None:
        if answer := self._unconfirmed.pop(number, None):
            answer.set_result(str(code) if code.is_failure else None)

    def _explain(self, error: aiomqtt.MqttError) -> BrokerError:
        if isinstance(error, aiomqtt.MqttCodeError) and isinstance(error.rc, ReasonCode):
            kind = BrokerUnreachable if str(error.rc) in TRY_LATER else BrokerError
            return kind(
                f"{self._address} refused the connection: {error.rc}. ebbnet needs MQTT 5, and "
                "takes credentials from EBBNET_BROKER_USERNAME and EBBNET_BROKER_PASSWORD"
            )
        if isinstance(error.__context__, ssl.SSLCertVerificationError):
            return BrokerError(f"cannot trust {self._address}: {error}; check ca_file and the host")
        return BrokerUnreachable(f"cannot reach {self._address}: {error}")


def _client(broker: Broker, session: str | None) -> aiomqtt.Client:
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    if session:
        properties.ReceiveMaximum = RECEIVE_WINDOW
        properties.SessionExpiryInterval = NEVER_EXPIRES
    return aiomqtt.Client(
        *broker.hosts[0],
        username=broker.username,
        password=broker.password(),
        tls_context=broker.tls(),
        identifier=session or f"ebbnet-{secrets.token_hex(8)}",
        protocol=aiomqtt.ProtocolVersion.V5,
        clean_start=not session,
        properties=properties,
        keepalive=KEEPALIVE_SECONDS,
        timeout=TIMEOUT_SECONDS,
        max_inflight_messages=0,  # `publish` keeps to the broker's own window
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )


def _properties(message: Message) -> Properties | None:
    if message.reply_to is None and message.correlation is None:
        return None
    properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
    if message.reply_to is not None:
        properties.ResponseTopic = message.reply_to
    if message.correlation is not None:
        properties.CorrelationData = message.correlation
    return properties
