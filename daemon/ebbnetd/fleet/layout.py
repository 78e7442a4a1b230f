"""How a model is cut into shards, and the Kafka names that go with that."""

import zlib
from contextlib import suppress
from dataclasses import dataclass

from aiokafka.partitioner import murmur2

from ebbnet.errors import EbbnetError, InvalidCase
from ebbnet.model.names import quote
from ebbnetd.fleet.settings import Fleet
from ebbnetd.protocol.topics import Topics
from ebbnetd.settings import ModelSettings
from ebbnetd.transports import BrokerError
from ebbnetd.transports.kafka.cluster import Cluster

# Only closed segments are compacted, and a checkpoint soon makes the one before it useless.
CHECKPOINT_TOPIC = {
    "cleanup.policy": "compact",
    "segment.bytes": str(64 << 20),
    "min.cleanable.dirty.ratio": "0.1",
}


class MisplacedKey(InvalidCase):
    code = "misplaced_key"


@dataclass(frozen=True)
class Layout:
    model: ModelSettings
    fleet: Fleet
    topics: Topics
    checkpoints: str
    shards: int

    @classmethod
    async def create(cls, cluster: Cluster, model: ModelSettings, fleet: Fleet) -> "Layout":
        """Makes the topics that are missing."""
        topics, checkpoints = model.topics_on("."), f"ebbnet.{model.name}.checkpoints"
        with suppress(BrokerError):
            await cluster.create([topics.clients])
        await cluster.create([topics.queries, *[topics.cases] * model.keyed], fleet.partitions)
        await cluster.create(topics)
        shards = len(await cluster.partitions([topics.cases])) if model.keyed else 1
        await cluster.create([checkpoints], shards, CHECKPOINT_TOPIC)
        layout = cls(model, fleet, topics, checkpoints, shards)
        if objection := await layout.objection(cluster):
            raise BrokerError(objection)
        return layout

    async def objection(self, cluster: Cluster) -> str | None:
        """More partitions would move keys away from what has been learned of them."""
        kept = len(await cluster.partitions([self.checkpoints]))
        needed = len(await cluster.partitions([self.topics.cases])) if self.model.keyed else 1
        if kept == needed:
            return None
        return (
            f"{self.model.name} was begun with {kept} shards, and its cases and `keyed` now call "
            f"for {needed}; a fleet cannot be cut anew, so serve them under another name"
        )

    def name(self, part: object) -> str:
        """For a consumer group or a transactional id."""
        return f"ebbnet-{self.model.name}.{part}"

    def shard_of(self, key: str | None) -> int:
        if key is None or self.shards == 1:
            return 0
        data = key.encode()
        crc = self.fleet.partitioner == "crc32"
        return (zlib.crc32(data) if crc else int(murmur2(data)) & 0x7FFFFFFF) % self.shards

    def misplaced(self, shard: int, key: str) -> EbbnetError | None:
        """Learning such a case would start a second copy of its key, which no query could reach."""
        if (home := self.shard_of(key)) == shard:
            return None
        return MisplacedKey(
            f"the key {quote(key)} came on partition {shard}, but {self.fleet.partitioner} puts it "
            f"on {home}; have all producers partition alike (in librdkafka and kcat, set "
            "partitioner=murmur2_random), or change fleet.partitioner before the first case"
        )
