"""Assembling cases with no network, their values as they were sent, for `ebbnet record`."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO

import msgspec

from ebbnet.errors import EbbnetError
from ebbnet.model.names import fold
from ebbnetd.assembly.assembler import Assembler
from ebbnetd.assembly.checks import rules_for
from ebbnetd.assembly.parts import Output, Part
from ebbnetd.assembly.settings import Source
from ebbnetd.assembly.sources import Arrival, Sources
from ebbnetd.protocol.marks import NO_TIME, READING, TICK, TRIGGER
from ebbnetd.settings import Settings


class Recorder:
    """Writes at most `most` cases as JSON Lines, and tells `on_reject` why any part is left out."""

    def __init__(
        self, settings: Settings, file: IO[bytes], most: float, on_reject: Callable[[str], None]
    ) -> None:
        model, self._file, self._most, self._on_reject = settings.model(), file, most, on_reject
        self.cases = 0
        self.assembler = Assembler(rules_for(model, None, settings))
        self._marker, self._ahead = model.assembly.marker(), model.assembly.seconds("ahead")
        self._gaps = {"", *map(fold, model.missing)} - {"none"}  # which is as often an answer
        sources = list(model.sources)
        for cases in {model.topics_on(separator).cases for separator in "./"}:
            if all(source.topic != cases for source in sources):
                sources.append(Source(cases + "/#" * (model.keyed and "/" in cases)))
        self._sources = Sources(sources, self._marker, model.keyed, settings.limits)
        for reader in self._sources.readers[len(model.sources) :]:
            reader.read_as_own(model.assembly, model.keyed)

    @property
    def full(self) -> bool:
        return self.cases >= self._most

    def take(self, arrivals: Iterable[Arrival], now: float, ticking: bool = False) -> None:
        self._marker.latest = now + self._ahead
        parts = [part for arrival in arrivals for part in self._parts(arrival)]
        self._write(self.assembler.take(parts, ticking))

    def tick(self, now: float) -> None:
        while self.assembler.next_tick() <= now and not self.full:
            parts = [Part(TICK, 0, NO_TIME, now, {})]
            self._write(self.assembler.take(parts))

    def end(self) -> None:
        for out in self.assembler.ending():
            self._write(out)

    def _parts(self, arrival: Arrival) -> Iterator[Part]:
        readers = self._sources.of_topic(arrival.topic)
        try:
            items = self._sources.items(arrival.payload) if readers else []
        except EbbnetError as error:
            return self._on_reject(f"{arrival.topic}: {error}")
        for item in items:
            for reader in readers:
                try:
                    if part := reader.part(arrival, item):
                        yield self._without_gaps(part)
                except EbbnetError as error:
                    self._on_reject(f"{arrival.topic}: {error}")

    def _without_gaps(self, part: Part) -> Part:
        for name, value in list(part.values.items()):
            if value is None or (isinstance(value, str) and fold(value) in self._gaps):
                part.values[name] = None
                if part.role not in (READING, TRIGGER):
                    del part.values[name]
        return part

    def _write(self, out: Output) -> None:
        for step, error in out.refusals:
            self._on_reject(f"{step.id}: {error}")
        for step in out.steps:
            if not (step.opens or self.full):
                time = step.time if step.time == step.time else None
                marks = {"_id": step.id or None, "_key": step.key or None, "_time": time}
                ours = {name: value for name, value in marks.items() if value is not None}
                self._file.write(msgspec.json.encode(step.values | ours) + b"\n")
                self.cases += 1
