"""Patients of a clinic whose smoking rate shifts, and what the daemon makes of them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ebbnet import Cases
from ebbnet.examples import chest_clinic
from ebbnetd.client import Client, Reply, Tally

# The smoking rate by share of the run: steady, a sudden fall, then a slow rise.
SHARES, RATES = (0, 0.25, 0.2501, 0.55, 0.85, 1), (0.5, 0.5, 0.15, 0.15, 0.8, 0.8)
PATIENTS, LEAST_PATIENTS_A_SECOND = 30_000, 500
MISSING = 0.2
TICK_SECONDS = 0.1
SCORED_A_TICK, SCORES_AVERAGED = 20, 300
QUESTIONS = (
    ("Cancer", {"Xray": "yes"}),
    ("Bronchitis", {"Dyspnoea": "yes"}),
    ("Smoker", {"Xray": "yes", "Dyspnoea": "yes"}),
)
DEADLINE_MS = 1000


class Moment(NamedTuple):
    """Scores are mean log probabilities of recent patients, from before they were learned."""

    share: float
    cases: int
    true_rate: float
    learned_rate: float
    score: float
    frozen_score: float


class Clinic:
    def __init__(self, client: Client, seconds: float) -> None:
        self._client, self._seconds = client, seconds
        self._patients = max(PATIENTS, round(LEAST_PATIENTS_A_SECOND * seconds))
        self.moments: list[Moment] = []
        self.answers: list[Reply] = []  # the latest to each of QUESTIONS
        self.alarms: list[Reply] = []
        self.round_trips_ms: deque[float] = deque(maxlen=100_000)
        self.queries = 0
        self.tally = Tally()
        self._scores: deque[tuple[float, float]] = deque(maxlen=SCORES_AVERAGED)

    async def run(self) -> AsyncIterator[Moment]:
        """On a slow machine this takes longer than asked, and tells the same story."""
        ticks, start = round(self._seconds / TICK_SECONDS), time.monotonic()
        listening = asyncio.create_task(self._hear_alarms(await self._client.events()))
        try:
            async with self._client.publisher() as publisher:
                self.tally = publisher.tally
                for tick in range(1, ticks + 1):
                    rate = float(np.interp(tick / ticks, SHARES, RATES))
                    patients = _draw(rate, self._patients // ticks, seed=tick)
                    await self._score(patients[:SCORED_A_TICK])
                    await publisher.add(patients)
                    await asyncio.sleep(start + tick * TICK_SECONDS - time.monotonic())
                    if tick == ticks:
                        await publisher.flush()
                    yield await self._look(tick / ticks, rate)
        finally:
            listening.cancel()

    async def _score(self, patients: list[dict[str, object]]) -> None:
        """By the live model, and by version 0, which has learned nothing."""
        for patient in patients:
            live = await self._ask("Smoker", patient)
            frozen = await self._ask("Smoker", patient, version=0)
            self._scores.append((live.log_evidence, frozen.log_evidence))

    async def _look(self, share: float, true_rate: float) -> Moment:
        self.answers = [await self._ask(*question) for question in QUESTIONS]
        prior = await self._ask("Smoker", {})
        score, frozen_score = map(fmean, zip(*self._scores, strict=True))
        learned_rate = prior.marginals["Smoker"]["yes"]
        self.moments.append(
            Moment(share, prior.cases, true_rate, learned_rate, score, frozen_score)
        )
        return self.moments[-1]

    async def _ask(
        self, target: str, evidence: Mapping[str, object], version: int | None = None
    ) -> Reply:
        start = time.perf_counter()
        answer = await self._client.query(
            target, evidence, deadline_ms=DEADLINE_MS, version=version
        )
        self.round_trips_ms.append(1000 * (time.perf_counter() - start))
        self.queries += 1
        return answer

    async def _hear_alarms(self, events: AsyncIterator[Reply]) -> None:
        async for event in events:
            if event.get("event") == "alarm":
                self.alarms.append(event)


def _draw(smoking: float, count: int, seed: int) -> list[dict[str, object]]:
    world = chest_clinic(smoking)
    cases = world.vocabulary.decode(Cases(world.sample(count, seed=seed, missing=MISSING)))
    return [case for case in cases if case]
