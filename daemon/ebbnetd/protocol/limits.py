"""How much one message may ask of the daemon. Anything larger is refused before work is done."""

from typing import Annotated

import msgspec

MAX_NESTING = 32
MAX_BATCH_VALUES = 20_000_000  # cases times the network's variables
MAX_ID_LENGTH = 256
MAX_KEY_LENGTH = 256
MAX_TOPIC_LENGTH = 249  # Kafka's own limit

Count = Annotated[int, msgspec.Meta(gt=0)]


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[limits]` table of the settings."""

    message_bytes: Count = 16 * 2**20
    batch_cases: Count = 100_000
    request_bytes: Count = 2**20
    reply_bytes: Count = 1_000_000  # within Kafka's default limit
    targets: Count = 10_000
    deadline_ms: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 60_000
    waiting_queries: Count = 10_000
    keys: Count = 100_000
