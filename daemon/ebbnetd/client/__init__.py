"""An asyncio client, for Python programs that feed a model or ask it questions."""

from ebbnetd.client.client import Client
from ebbnetd.client.publisher import Publisher, Tally
from ebbnetd.client.replies import NoReply, Refused, Reply

__all__ = ["Client", "NoReply", "Publisher", "Refused", "Reply", "Tally"]
