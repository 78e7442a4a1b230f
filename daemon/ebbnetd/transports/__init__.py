"""Kafka and MQTT behind one interface."""

from collections.abc import Callable

from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import (
    LOSSES,
    Batch,
    BrokerError,
    BrokerUnreachable,
    CaseStream,
    Incident,
    Message,
    NoSuchTopic,
    Offsets,
    Transport,
    patiently,
)

__all__ = [
    "LOSSES",
    "Batch",
    "Broker",
    "BrokerError",
    "BrokerUnreachable",
    "CaseStream",
    "Incident",
    "Message",
    "NoSuchTopic",
    "Offsets",
    "Transport",
    "connect",
    "patiently",
]


def connect(broker: Broker, report: Callable[[Incident], None] = lambda _: None) -> Transport:
    """The transport for a broker, to be opened with `async with`."""
    # Each client library is slow to import, and a process needs only one.
    if broker.is_kafka:
        from ebbnetd.transports.kafka import KafkaTransport

        return KafkaTransport(broker, report)
    from ebbnetd.transports.mqtt import MqttTransport

    return MqttTransport(broker, report)
