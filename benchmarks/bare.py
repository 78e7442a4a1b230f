"""The peers of the daemon: a consumer that only unpacks messages, and an echo.

python -m benchmarks.bare URL FROM_TOPIC TO_TOPIC     runs the echo
"""

import asyncio
import json
import socket
import sys
import time
from urllib.parse import urlsplit

import aiomqtt
import msgpack
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties


def mqtt_client(url, session=None):
    properties = Properties(PacketTypes.CONNECT)
    properties.ReceiveMaximum, properties.SessionExpiryInterval = 1000, 600
    return aiomqtt.Client(
        urlsplit(url).hostname,
        urlsplit(url).port,
        identifier=session,
        protocol=aiomqtt.ProtocolVersion.V5,
        clean_start=not session,
        properties=properties,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )


async def subscribe(url, topic):
    """Has an MQTT broker keep the topic's messages for `unpack`."""
    if url.startswith("mqtt"):
        async with mqtt_client(url, session=topic) as client:
            await client.subscribe(topic, qos=1)


async def unpack(url, topic, as_json=False):
    """The seconds from the marker `first` to the marker `last`."""
    marks, read = {}, json.loads if as_json else msgpack.unpackb
    if url.startswith("mqtt"):
        async with mqtt_client(url, session=topic) as client:
            async for message in client.messages:
                if "_receipt" in (case := read(message.payload)):
                    marks[case["_receipt"]] = time.perf_counter()
                    if "last" in marks:
                        break
    else:
        options = {"bootstrap_servers": urlsplit(url).netloc, "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(topic, **options) as consumer:
            while "last" not in marks:
                for records in (await consumer.getmany(timeout_ms=100, max_records=1000)).values():
                    for record in records:
                        if "_receipt" in (case := read(record.value)):
                            marks[case["_receipt"]] = time.perf_counter()
    return marks["last"] - marks["first"]


async def echo(url, source, target):
    if url.startswith("mqtt"):
        async with mqtt_client(url) as client:
            await client.subscribe(source)
            print("ready", flush=True)
            async for message in client.messages:
                await client.publish(target, message.payload)
    options = {"bootstrap_servers": urlsplit(url).netloc}
    consumer = AIOKafkaConsumer(source, auto_offset_reset="earliest", **options)
    async with consumer, AIOKafkaProducer(acks=1, **options) as producer:
        print("ready", flush=True)
        async for record in consumer:
            await producer.send(target, record.value)


if __name__ == "__main__":
    asyncio.run(echo(*sys.argv[1:]))
