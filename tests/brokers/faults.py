"""A steady load of numbered cases, and things going wrong at random moments meanwhile."""

import asyncio
import itertools
import json
import random

from ebbnetd.transports import Broker, Message, connect, patiently

TICK_SECONDS = 0.02


class Load:
    """Sends each case once, in a message of its own, for as long as its block lasts.

    Nothing is sent again on the daemon's account, so a case that it loses stays lost. `ids` says
    whether cases carry one; without, no broker may fail, as a retry could then double a case.
    """

    def __init__(self, url, topic, cases, rate, ids=True, keys=(None,)):
        self._url, self._topic, self._ids = url, topic, ids
        self._supply = zip(itertools.cycle(keys), itertools.cycle(cases))
        self._per_tick = round(rate * TICK_SECONDS)
        self._stopping = False
        self.sent = []

    async def __aenter__(self):
        self._sending = asyncio.create_task(self._send())
        return self

    async def __aexit__(self, failure, *_):
        self._stopping = True
        if failure:
            self._sending.cancel()
        else:
            await self._sending

    def cases(self, key=None):
        return [case for its_key, case in self.sent if its_key == key]

    async def _send(self):
        async with connect(Broker(self._url)) as transport:
            while not self._stopping:
                some = list(itertools.islice(self._supply, self._per_tick))
                messages = [self._message(*pair) for pair in enumerate(some, len(self.sent))]
                await patiently(lambda messages=messages: transport.publish(messages), 120)
                self.sent += some
                await asyncio.sleep(TICK_SECONDS)

    def _message(self, number, keyed_case):
        key, case = keyed_case
        payload = json.dumps(case | {"_id": number} if self._ids else case).encode()
        return Message(self._topic, payload, correlation=key and key.encode())


async def kill_and_restart(daemon, broker, kills, broker_restarts, seed):
    """A quarter of the kills come while the daemon is still starting from the last."""
    chance = random.Random(seed)
    faults = ["kill"] * kills + ["broker"] * broker_restarts
    chance.shuffle(faults)
    for fault in faults:
        if chance.random() < 0.75:
            await daemon.ready()
        await asyncio.sleep(chance.uniform(0, 1))
        if fault == "broker":
            await asyncio.to_thread(broker.restart)
        else:
            daemon.kill()
            daemon.launch()
    await daemon.ready()
