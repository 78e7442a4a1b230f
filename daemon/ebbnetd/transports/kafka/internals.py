"""All that we use of aiokafka's private parts. Its minor version is pinned."""

import asyncio
import contextlib
from typing import Any

from aiokafka import AIOKafkaProducer, errors
from aiokafka.consumer.fetcher import PartitionRecords

STOP_SECONDS = 2


async def stop(client: Any) -> None:
    """Stops a consumer, a producer or an admin client, whatever state its broker is in.

    Left to itself it would wait for an absent broker without end, or raise the `CancelledError` of
    a fetch that it has cancelled, and either way keep its connections open.
    """
    stopping = asyncio.create_task(client.stop() if hasattr(client, "stop") else client.close())
    await asyncio.wait([stopping], timeout=STOP_SECONDS)
    stopping.cancel()
    await asyncio.gather(stopping, return_exceptions=True)
    await (client.client if isinstance(client, AIOKafkaProducer) else client._client).close()


def pass_emptied_markers() -> None:
    """Compaction can leave a transaction's marker as an empty batch, and aiokafka stops at it.

    Such a batch aborts nothing, as in Kafka's own client (KAFKA-7467).
    """
    contains_abort_marker = PartitionRecords._contains_abort_marker

    def unless_empty(records: Any, batch: Any) -> bool:
        with contextlib.suppress(errors.KafkaError):
            return bool(contains_abort_marker(records, batch))
        return False

    PartitionRecords._contains_abort_marker = unless_empty
