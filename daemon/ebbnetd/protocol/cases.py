"""From messages to coded cases, rejects, and requests for receipts.

Cases are coded a column at a time wherever they can be. Any that this cannot settle is read again
by itself, and that one path decides what is rejected and why.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ebbnet.arrays import Codes, Flags
from ebbnet.errors import EbbnetError, InvalidCase
from ebbnet.model.cases import MISSING, Cases
from ebbnet.model.names import quote
from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.protocol.columns import DOUBTFUL, ColumnCoder
from ebbnetd.protocol.encoding import UNREADABLE, Encoding, check_size, decode, encoding_of
from ebbnetd.protocol.flat import FlatLayout
from ebbnetd.protocol.ids import NO_ID as NO_ID
from ebbnetd.protocol.ids import read_id, read_ids
from ebbnetd.protocol.limits import MAX_BATCH_VALUES, Limits
from ebbnetd.protocol.marks import CASE, CLOSE, OPEN, UNMARKED, Mark, Marker, is_open, read_key
from ebbnetd.protocol.rows import RowReader
from ebbnetd.protocol.shapes import ReceiptRequest, Table, receipt_request, unwrap

# Few enough to stay in the processor's cache, and for no one step to keep a query waiting.
ROWS_AT_ONCE = 500


class EmptyCase(InvalidCase):
    code = "empty_case"

    def __init__(self) -> None:
        super().__init__("the case observes no variable; give at least one a value")


class Refusal(NamedTuple):
    """A case that cannot be learned, or with `whole` a message. `source` numbers the message."""

    source: int
    error: EbbnetError
    content: Any
    whole: bool = False


class Decoded(NamedTuple):
    """`sources` gives the number of each case's message, and never falls.

    `marks` has one for each case, or is None if all are `UNMARKED`.
    """

    cases: Cases
    ids: list[str]
    sources: list[int]
    refusals: list[Refusal]
    receipts: dict[int, ReceiptRequest]
    other_fields: Counter[str]
    marks: list[Mark] | None = None


@dataclass
class _Draft:
    """Cases in the order of coding. A place is (message, position in it) as one number."""

    places: list[int] = field(default_factory=list)
    codes: list[Codes] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    likelihoods: list[float] = field(default_factory=list)
    flat: dict[int, Any] = field(default_factory=dict)  # as the layout has read them
    singles: dict[int, Any] = field(default_factory=dict)
    marks: dict[int, Mark] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)
    receipts: dict[int, ReceiptRequest] = field(default_factory=dict)
    other_fields: Counter[str] = field(default_factory=Counter)


_PLACES = 2**32
_ABSENT = (None, msgspec.UNSET)  # what the layout puts for a field that was never sent


class CaseDecoder:
    """One model's decoder. It adapts to the stream, so it belongs to one thread at a time."""

    def __init__(
        self, vocabulary: Vocabulary, limits: Limits, marker: Marker | None = None
    ) -> None:
        self._vocabulary, self._marker = vocabulary, marker or Marker()
        self.marking_fields = {"_open", self._marker.time_field, self._marker.key_field} - {None}
        self._width = len(vocabulary.structure)
        self._most_bytes = limits.message_bytes
        self._most_cases = min(limits.batch_cases, MAX_BATCH_VALUES // self._width)
        self._layout = FlatLayout(vocabulary)
        self._rows = RowReader(vocabulary)
        self._coder = ColumnCoder(vocabulary)

    def decode(
        self, payloads: Sequence[bytes], barred: dict[int, EbbnetError] | None = None
    ) -> Decoded:
        """Never raises on bad input. The messages numbered in `barred` are refused unread."""
        self._layout.refresh()
        draft = _Draft()
        for first in range(0, len(payloads), ROWS_AT_ONCE):
            some = payloads[first : first + ROWS_AT_ONCE]
            if barred or not self._read_if_all_flat(draft, first, some):
                self._read_each(draft, first, some, barred or {})
            self._code_flat(draft)
        self._read_singles(draft)
        return _finish(draft, self._width)

    def _read_if_all_flat(self, draft: _Draft, first: int, payloads: Sequence[bytes]) -> bool:
        """The usual stream, of one flat case a message in one encoding, with no loop in Python."""
        if max(map(len, payloads)) > self._most_bytes:
            return False
        try:
            cases = list(map(self._layout.decoders[encoding_of(payloads[0])], payloads))
        except UNREADABLE:
            return False
        draft.flat.update(zip(count(first * _PLACES, _PLACES), cases))
        return True

    def _read_each(
        self, draft: _Draft, first: int, payloads: Sequence[bytes], barred: dict[int, EbbnetError]
    ) -> None:
        decoders = self._layout.decoders
        for source, payload in enumerate(payloads, first):
            try:
                if source in barred:
                    raise barred[source]
                check_size(payload, self._most_bytes, "message_bytes")
                try:
                    draft.flat[source * _PLACES] = decoders[encoding_of(payload)](payload)
                except UNREADABLE:
                    self._read_message(draft, source, payload)
            except EbbnetError as error:
                draft.refusals.append(Refusal(source, error, payload, whole=True))
                _note_receipt(draft, source, receipt_request(payload))

    def _read_message(self, draft: _Draft, source: int, payload: bytes) -> None:
        cases, receipt = unwrap(payload, self._most_cases, self._rows.read)
        if isinstance(cases, Table):
            self._read_table(draft, source, cases)
        else:
            self._read_list(draft, source, cases, encoding_of(payload))
        _note_receipt(draft, source, receipt)

    def _read_list(self, draft: _Draft, source: int, cases: list[Any], encoding: Encoding) -> None:
        flat = self._layout.decoders[encoding]
        for place, case in enumerate(cases, source * _PLACES):
            if not isinstance(case, msgspec.Raw):
                draft.singles[place] = case
                continue
            try:
                draft.flat[place] = flat(case)
            except UNREADABLE:
                try:
                    draft.singles[place] = decode(bytes(case), encoding)
                except EbbnetError as error:
                    draft.refusals.append(Refusal(source, error, bytes(case)))
            if len(draft.flat) >= ROWS_AT_ONCE:
                self._code_flat(draft)

    def _code_flat(self, draft: _Draft) -> None:
        if draft.flat:
            rows = list(map(self._layout.row, draft.flat.values()))
            self._read_rows(draft, self._layout.fields, rows, list(draft.flat), _ABSENT)
            draft.flat.clear()

    def _read_table(self, draft: _Draft, source: int, table: Table) -> None:
        (names, rows), first = table, source * _PLACES
        for name, uses in Counter(names).items():
            if uses > 1:
                raise InvalidCase(f"_columns has {quote(name)} twice; send it once")
        places = list(range(first, first + len(rows)))
        if set(map(type, rows)) - {list, tuple} or set(map(len, rows)) - {len(names)}:
            fits = [type(row) in (list, tuple) and len(row) == len(names) for row in rows]
            error = InvalidCase(f"each of _rows is a list of {len(names)} values, one a column")
            misfits = (row for row, fit in zip(rows, fits, strict=True) if not fit)
            draft.refusals += [Refusal(source, error, row) for row in misfits]
            rows, places = list(compress(rows, fits)), list(compress(places, fits))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(start, start + ROWS_AT_ONCE)
            self._read_rows(draft, names, rows[some], places[some])

    def _read_rows(
        self, draft: _Draft, names: list[str], rows: list[Any], places: list[int], absent: Any = ()
    ) -> None:
        columns = dict(zip(names, zip(*rows, strict=True), strict=True))
        variables = {name: self._vocabulary.variable(name) for name in names}
        known = {at: columns[name] for name, at in variables.items() if at is not None}
        codes = self._coder.code(known, len(rows))
        sure = (codes.min(axis=1) > DOUBTFUL) & (codes.max(axis=1) > MISSING)
        ids = read_ids(columns.get("_id"), sure)
        if len(known) < sum(at is not None for at in variables.values()):
            sure[:] = False
        if marking := [name for name in names if name in self.marking_fields]:
            self._mark_rows(draft, {name: columns[name] for name in marking}, ids, places, sure)
        if not sure.all():
            for at in np.flatnonzero(~sure).tolist():
                fields = zip(names, rows[at], strict=True)
                draft.singles[places[at]] = {n: value for n, value in fields if value not in absent}
            codes, ids, places = codes[sure], [*compress(ids, sure)], [*compress(places, sure)]
        for name in names:
            if variables[name] is None and not name.startswith("_") and name not in marking:
                values = list(compress(columns[name], sure.tolist()))
                draft.other_fields[name] += len(values) - values.count(msgspec.UNSET)
        draft.codes.append(codes)
        draft.ids += ids
        draft.places += places

    def _mark_rows(
        self, draft: _Draft, columns: dict[str, Any], ids: list[str], places: list[int], sure: Flags
    ) -> None:
        for at in np.flatnonzero(sure).tolist():
            fields = {n: c[at] for n, c in columns.items() if c[at] is not msgspec.UNSET}
            try:
                self._mark(draft, places[at], fields, ids[at])
            except InvalidCase:
                sure[at] = False

    def _mark(
        self, draft: _Draft, place: int, case: Any, case_id: str, empty: bool = False
    ) -> None:
        marker, role = self._marker, CLOSE if empty else CASE
        if is_open(case.get("_open")):
            if not case_id:
                raise InvalidCase("an open case needs an _id, by which its later parts find it")
            role = OPEN
        time, key = case.get(marker.time_field), marker.key_field and case.get(marker.key_field)
        if role != CASE or time is not None or key is not None:
            draft.marks[place] = Mark(role, 0, marker.time(time), read_key(key))

    def _read_singles(self, draft: _Draft) -> None:
        rows = []
        for place, case in draft.singles.items():
            try:
                row, case_id = self._read_case(draft, place, case)
            except EbbnetError as error:
                draft.refusals.append(Refusal(place // _PLACES, error.with_traceback(None), case))
            else:
                rows.append(row)
                draft.ids.append(case_id)
                draft.places.append(place)
        if rows:
            draft.codes.append(np.array(rows, np.int32))

    def _read_case(self, draft: _Draft, place: int, case: Any) -> tuple[list[int], str]:
        if not isinstance(case, dict):
            raise InvalidCase(f"a case is an object of variables and states, unlike {quote(case)}")
        values = case.copy()
        case_id = read_id(values.pop("_id", None))
        for name in self.marking_fields & values.keys():
            if self._vocabulary.variable(name) is None:
                del values[name]
        others: list[str] = []
        row = self._vocabulary.row(values, draft.likelihoods, others.append)
        empty = row.count(MISSING) == len(row)
        if empty and not case_id:  # with an id, it may open or close a case
            raise EmptyCase
        self._mark(draft, place, case, case_id, empty)
        draft.other_fields.update(map(str, others))
        self._layout.widen(case)
        return row, case_id


def _note_receipt(draft: _Draft, source: int, request: ReceiptRequest) -> None:
    if request.id is not None:
        draft.receipts[source] = ReceiptRequest(request.id, request.reply_to)


def _finish(draft: _Draft, width: int) -> Decoded:
    ids, places = draft.ids, np.array(draft.places, np.int64)
    codes = np.concatenate([np.empty((0, width), np.int32), *draft.codes])
    if (np.diff(places) < 0).any():
        order = np.argsort(places)
        codes, places, ids = codes[order], places[order], list(map(ids.__getitem__, order.tolist()))
    cases = Cases(codes, np.array(draft.likelihoods, np.float64))
    sources = (places // _PLACES).tolist()
    refusals = sorted(draft.refusals, key=lambda refusal: refusal.source)
    marks = [draft.marks.get(at, UNMARKED) for at in places.tolist()] if draft.marks else None
    return Decoded(cases, ids, sources, refusals, draft.receipts, +draft.other_fields, marks)
