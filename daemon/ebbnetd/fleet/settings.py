"""The `[fleet]` table of the settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

# A member learns and answers. Learners and replicas divide those two jobs between them.
Role = Literal["member", "learner", "replica"]


class Fleet(Struct, frozen=True, forbid_unknown_fields=True):
    role: Role = "member"
    partitions: Annotated[int, Meta(ge=1, le=1000)] = 8  # of the topics that we create
    partitioner: Literal["murmur2", "crc32"] = "murmur2"  # the one that producers of cases use
    checkpoint_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 5
    session_seconds: Annotated[float, Meta(ge=1, le=1800)] = 10
