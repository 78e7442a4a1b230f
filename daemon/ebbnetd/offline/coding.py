"""From a file's batches to coded cases. The daemon's own decoder rules on every doubtful one."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ebbnet.arrays import Codes, Ints
from ebbnet.errors import InvalidCase
from ebbnet.formats.cases import Fault, Records, Table
from ebbnet.model.cases import MISSING, Cases
from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.assembly.gathering import Gatherer, interleaved
from ebbnetd.assembly.sources import Arrival
from ebbnetd.offline.dumps import arrivals, is_dump
from ebbnetd.protocol.cases import NO_ID, Decoded
from ebbnetd.protocol.columns import DOUBTFUL
from ebbnetd.protocol.limits import MAX_ID_LENGTH, Limits
from ebbnetd.protocol.marks import NO_TIME
from ebbnetd.settings import ModelSettings
from ebbnetd.store.journal import CaseBatch
from ebbnetd.transports.filters import matcher


class Rejection(msgspec.Struct):
    line: int
    code: str
    reason: str
    case: Any = None


class Coded(NamedTuple):
    batch: CaseBatch
    lines: Ints
    rejections: list[Rejection]


class FileCoder:
    """The keys of `other_fields` are the names that are no variable's."""

    def __init__(self, vocabulary: Vocabulary, model: ModelSettings, limits: Limits) -> None:
        self.other_fields: dict[str, Any] = {}
        self._vocabulary = vocabulary
        self._gatherer = Gatherer(vocabulary, model.sources, model.assembly, model.keyed, limits)
        self._gatherer.set_time(time.time())
        self._decoder = self._gatherer.decoder
        self._is_dump: bool | None = None
        self._is_own = matcher([model.cases_filter("."), model.cases_filter("/")])

    def code(self, batch: Table | Records) -> Coded:
        if self._is_dump is None:
            self._is_dump = self._vocabulary.variable("payload") is None and is_dump(batch)
        if isinstance(batch, Table):
            return self._table(batch)
        return self._messages(batch) if self._is_dump else self._records(batch)

    def _messages(self, records: Records) -> Coded:
        """Messages of other topics than the model's are passed over."""
        read, wanted = list(arrivals(records)), self._gatherer.sources.of_topic
        good = {at: one for at, one in enumerate(read) if isinstance(one, Arrival)}
        sourced = {at: one for at, one in good.items() if wanted(one.topic)}
        own = [at for at, one in good.items() if at not in sourced and self._is_own(one.topic)]
        decoded = self._decoder.decode([good[at].payload for at in own])
        decoded = interleaved(decoded, own, self._gatherer.read(sourced, None))
        coded = self._coded(records, decoded, [good[at].time for at in decoded.sources])
        coded.rejections.extend(_faults(one for one in read if isinstance(one, Fault)))
        return coded

    def _records(self, records: Records) -> Coded:
        return self._coded(records, self._decoder.decode(records.payloads), NO_TIME)

    def _coded(self, records: Records, decoded: Decoded, arrived: Any) -> Coded:
        self.other_fields.update(decoded.other_fields)
        rejections = [
            Rejection(records.lines[source], error.code, str(error), _shown(content))
            for source, error, content, _ in decoded.refusals
        ]
        lines = np.array(records.lines, np.int64)[decoded.sources]
        return Coded(self._gatherer.batch(decoded, arrived), lines, rejections)

    def _table(self, table: Table) -> Coded:
        if self._decoder.marking_fields & set(table.columns):
            return self._by_row(table)
        codes = self._codes(table)
        sure = np.ones(len(codes), np.bool_)
        if len(codes) and codes.min() <= MISSING:
            sure = (codes.min(axis=1) > DOUBTFUL) & (codes.max(axis=1) > MISSING)
        ids = [NO_ID] * len(codes)
        if "_id" in table.columns:
            ids = table.column("_id")
            sure &= np.fromiter(map(len, ids), np.int64, len(ids)) <= MAX_ID_LENGTH
        rejections = _faults(table.faults)
        if not sure.all():
            doubtful = np.flatnonzero(~sure)
            payloads = [msgspec.json.encode(table.case(row)) for row in doubtful.tolist()]
            ruled = self._records(Records(payloads, table.lines[doubtful].tolist()))
            if ruled.batch.marks is not None:
                return self._by_row(table)
            sure[np.searchsorted(table.lines, ruled.lines)] = True
            rejections += ruled.rejections
        batch = CaseBatch(Cases(codes), ids).where(sure)
        return Coded(batch, table.lines[sure], rejections)

    def _by_row(self, table: Table) -> Coded:
        payloads = [msgspec.json.encode(table.case(row)) for row in range(len(table.lines))]
        coded = self._records(Records(payloads, table.lines.tolist()))
        coded.rejections.extend(_faults(table.faults))
        return coded

    def _codes(self, table: Table) -> Codes:
        """Reads each distinct value once. Text is never a likelihood, so a code says it all."""
        fields = self._vocabulary.fields(table.columns, self.other_fields.setdefault)
        places = {name: place for place, name in enumerate(table.columns)}
        width, owned = len(self._vocabulary.structure), table.numbers_by_column()
        columns = np.zeros(width, np.int64)
        by_value = np.full(len(table.values), MISSING, np.int32)
        for variable, name in fields.items():
            columns[variable] = places[name]
            numbers = owned[places[name]]
            values = list(map(table.values.__getitem__, numbers.tolist()))
            by_value[numbers] = self._vocabulary.codes(variable, values, self._code)
        in_order = np.array_equal(columns, np.arange(len(places)))
        codes = by_value.take(table.cells if in_order else table.cells.take(columns, axis=1))
        codes[:, [variable for variable in range(width) if variable not in fields]] = MISSING
        return codes

    def _code(self, variable: int, value: object) -> int:
        try:
            return self._vocabulary.code(variable, value, [])
        except InvalidCase:
            return DOUBTFUL


def _faults(faults: Iterable[Fault]) -> list[Rejection]:
    return [Rejection(line, InvalidCase.code, reason) for line, reason in faults]


def _shown(content: Any) -> Any:
    return content.decode(errors="replace").strip() if isinstance(content, bytes) else content
