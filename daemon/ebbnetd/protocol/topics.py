"""The names of a model's topics."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote
from ebbnetd.protocol.limits import MAX_TOPIC_LENGTH

# What both brokers, a folder's name and a metric's label can all hold as one level.
MODEL_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,99}")


class Topics(NamedTuple):
    """`ebbnet/MODEL/KIND` on MQTT and `ebbnet.MODEL.KIND` on Kafka, unless bound to others."""

    cases: str
    queries: str
    control: str
    replies: str
    events: str
    rejects: str

    @property
    def clients(self) -> str:
        """On Kafka, for replies to our own clients, which would puzzle those who read JSON."""
        return f"{self.replies}.clients"

    @classmethod
    def of(cls, model: str, separator: str) -> "Topics":
        check_model_name(model)
        return cls(*(separator.join(("ebbnet", model, kind)) for kind in cls._fields))


def check_model_name(name: str) -> None:
    if not MODEL_NAME.fullmatch(name):
        raise InvalidSetting(
            f"{quote(name)} cannot name a model, because the name is part of its topics; "
            "choose up to 100 letters, digits, _ and - (with --name, or as [models.NAME])"
        )


def lies_under(topic: str, prefixes: Sequence[str], separator: str) -> bool:
    """Whether `topic` is one of `prefixes`, or one or more whole levels below one."""
    return len(topic) <= MAX_TOPIC_LENGTH and any(
        topic == prefix or topic.startswith(prefix + separator) for prefix in prefixes
    )
