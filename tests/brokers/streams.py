"""Streams of numbers, which show at a glance what was lost, repeated or reordered."""

import asyncio

from ebbnetd.transports import Message


def numbered(topic, numbers, size=0):
    return [Message(topic, str(number).encode().ljust(size)) for number in numbers]


async def read(stream, count, acknowledge=True):
    """The next numbers, at least `count` of them, and the offsets after them."""
    numbers = []
    async with asyncio.timeout(40):
        while len(numbers) < count:
            batch = await stream.read()
            assert len(batch.payloads) == len(batch.topics) == len(batch.keys)
            numbers += map(int, batch.payloads)
            if acknowledge:
                batch.acknowledge()
    return numbers, batch.offsets
