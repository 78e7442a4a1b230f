"""What we ask of aiomqtt and the broker, and what their refusals mean."""

import secrets
import socket
import ssl

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError, BrokerUnreachable, Message

# Throughput is at most this many messages a commit.
RECEIVE_WINDOW = 1000
NEVER_EXPIRES = 0xFFFFFFFF
KEEPALIVE_SECONDS = 15
TIMEOUT_SECONDS = 10
TRY_LATER = ("Server unavailable", "Server busy", "Quota exceeded", "Connection rate exceeded")


def client_for(broker: Broker, session: str | None) -> aiomqtt.Client:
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


def properties_of(message: Message) -> Properties | None:
    if message.reply_to is None and message.correlation is None:
        return None
    properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
    if message.reply_to is not None:
        properties.ResponseTopic = message.reply_to
    if message.correlation is not None:
        properties.CorrelationData = message.correlation
    return properties


def refusal(message: str, code: ReasonCode) -> BrokerError:
    return BrokerUnreachable(message) if str(code) in TRY_LATER else BrokerError(message)


def explain(address: str, error: aiomqtt.MqttError) -> BrokerError:
    if isinstance(error, aiomqtt.MqttCodeError) and isinstance(error.rc, ReasonCode):
        return refusal(
            f"{address} refused the connection: {error.rc}. ebbnet needs MQTT 5, and "
            "takes credentials from EBBNET_BROKER_USERNAME and EBBNET_BROKER_PASSWORD",
            error.rc,
        )
    if isinstance(error.__context__, ssl.SSLCertVerificationError):
        return BrokerError(f"cannot trust {address}: {error}; check ca_file and the host")
    return BrokerUnreachable(f"cannot reach {address}: {error}")


def explain_ending(code: ReasonCode) -> str:
    if code == "Session taken over":
        return "the session was taken over; stop any daemon on a copy of this state folder"
    return "the connection broke" if code == "Unspecified error" else str(code)
