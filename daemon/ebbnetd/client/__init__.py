"""An asyncio client, for Python programs that feed a model or ask it questions."""

from ebbnetd.client.client import Client
from ebbnetd.client.publisher import Publisher, Tally
from ebbnetd.client.replies import NoReply, Refused, Reply
from ebbnetd.protocol.replies import Overloaded, UnknownVersion
from ebbnetd.transports import BrokerError

__all__ = [
    "BrokerError",
    "Client",
    "NoReply",
    "Overloaded",
    "Publisher",
    "Refused",
    "Reply",
    "Tally",
    "UnknownVersion",
]
