"""From a file's batches to coded cases. The daemon's own decoder rules on every doubtful one."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from ebbnet.arrays import Codes, Ints
from ebbnet.errors import InvalidCase
from ebbnet.formats.cases import Records, Table
from ebbnet.model.cases import MISSING, Cases
from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.protocol.cases import NO_ID, CaseDecoder
from ebbnetd.protocol.columns import DOUBTFUL
from ebbnetd.protocol.limits import MAX_ID_LENGTH, Limits
from ebbnetd.store.journal import CaseBatch


class Rejection(NamedTuple):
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

    def __init__(self, vocabulary: Vocabulary, limits: Limits) -> None:
        self.other_fields: dict[str, Any] = {}
        self._vocabulary = vocabulary
        self._decoder = CaseDecoder(vocabulary, limits)

    def code(self, batch: Table | Records) -> Coded:
        return self._table(batch) if isinstance(batch, Table) else self._records(batch)

    def _records(self, records: Records) -> Coded:
        decoded = self._decoder.decode(records.payloads)
        self.other_fields.update(decoded.other_fields)
        rejections = [
            Rejection(records.lines[source], error.code, str(error), _shown(content))
            for source, error, content, _ in decoded.refusals
        ]
        lines = np.array(records.lines, np.int64)[decoded.sources]
        return Coded(CaseBatch(decoded.cases, decoded.ids), lines, rejections)

    def _table(self, table: Table) -> Coded:
        codes = self._codes(table)
        sure = np.ones(len(codes), np.bool_)
        if len(codes) and codes.min() <= MISSING:
            sure = (codes.min(axis=1) > DOUBTFUL) & (codes.max(axis=1) > MISSING)
        ids = [NO_ID] * len(codes)
        if "_id" in table.columns:
            ids = table.column("_id")
            sure &= np.fromiter(map(len, ids), np.int64, len(ids)) <= MAX_ID_LENGTH
        if "_open" in table.columns:
            sure &= [not value for value in table.column("_open")]
        rejections = [Rejection(line, InvalidCase.code, reason) for line, reason in table.faults]
        if not sure.all():
            doubtful = np.flatnonzero(~sure)
            payloads = [msgspec.json.encode(table.case(row)) for row in doubtful.tolist()]
            ruled = self._records(Records(payloads, table.lines[doubtful].tolist()))
            sure[np.searchsorted(table.lines, ruled.lines)] = True
            rejections += ruled.rejections
        batch = CaseBatch(Cases(codes), ids).where(sure)
        return Coded(batch, table.lines[sure], rejections)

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


def _shown(content: Any) -> Any:
    return content.decode(errors="replace").strip() if isinstance(content, bytes) else content
