"""What a broker takes. It hangs up on anything else, and trying again would never end."""

from collections.abc import Sequence
from typing import Any

from ebbnetd.transports.interface import BrokerError, Message

MOST_UNCONFIRMED = 100
# The most that a PUBLISH of ours spends on its header, lengths, packet id and property ids.
FRAMING_BYTES = 19


class Limits:
    """From the properties of its CONNACK, with the standard's defaults."""

    def __init__(self, address: str, announced: Any) -> None:
        self._address = address
        self.window: int = min(getattr(announced, "ReceiveMaximum", 65_535), MOST_UNCONFIRMED)
        self.packet_bytes: int = getattr(announced, "MaximumPacketSize", 1 << 28)
        self._qos = getattr(announced, "MaximumQoS", 2)
        self._wildcards = getattr(announced, "WildcardSubscriptionAvailable", True)

    def check_message(self, message: Message, qos: int) -> None:
        self._check_qos(qos)
        # An asker chooses these, by `reply_to` and its correlation data.
        if not message.topic or not message.topic.isprintable():
            raise BrokerError(f"{message.topic!r} is not a valid MQTT topic")
        topics = message.topic + (message.reply_to or "")
        size = len(topics.encode()) + len(message.correlation or b"") + len(message.payload)
        if size + FRAMING_BYTES > self.packet_bytes:
            raise BrokerError(f"{self._address} takes no more than {self.packet_bytes} bytes")

    def check_filters(self, filters: Sequence[str], qos: int) -> None:
        self._check_qos(qos)
        for name in filters:
            if name.startswith("$share/"):
                raise BrokerError(
                    f"{name} is a shared subscription, which would give a model only some of its "
                    "messages; name the topic itself"
                )
            if not self._wildcards and {"+", "#"} & set(name):
                raise BrokerError(f"{self._address} allows no wildcards, so {name} cannot be read")

    def _check_qos(self, qos: int) -> None:
        if qos > self._qos:
            raise BrokerError(f"{self._address} does not allow QoS {qos}; raise its maximum QoS")
