"""From the messages of all of a model's topics to one batch of coded parts, in their order."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ebbnet.errors import EbbnetError, UnknownVariable
from ebbnet.model.cases import MISSING, SOFT, Cases
from ebbnet.model.names import listing
from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.assembly.coding import marks_array
from ebbnetd.assembly.parts import Part
from ebbnetd.assembly.settings import Assembly, Source
from ebbnetd.assembly.sources import Arrival, SourceReader, Sources
from ebbnetd.protocol.cases import CaseDecoder, Decoded, EmptyCase, Refusal
from ebbnetd.protocol.columns import DOUBTFUL, ColumnCoder
from ebbnetd.protocol.limits import Limits
from ebbnetd.protocol.marks import CASE, LABEL, READING, TRIGGER, UNMARKED, Mark
from ebbnetd.store.journal import CaseBatch


class Gatherer:
    """`decoder` reads the model's own cases topic. Belongs to one thread at a time."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        sources: Sequence[Source],
        assembly: Assembly,
        keyed: bool,
        limits: Limits,
    ) -> None:
        self._vocabulary, self._marker = vocabulary, assembly.marker()
        self.decoder = CaseDecoder(vocabulary, limits, self._marker)
        self.sources = Sources(sources, self._marker, keyed, limits)
        self._coder, self._ahead = ColumnCoder(vocabulary), assembly.seconds("ahead")
        self._sizes: list[int] = vocabulary.structure.cardinalities.tolist()
        self._dated = bool(assembly.hour or assembly.weekday)

    def set_time(self, now: float) -> None:
        self._marker.latest = now + self._ahead

    def read(self, messages: dict[int, Arrival], admit: Callable[[str], None] | None) -> Decoded:
        """The sources' messages, by their numbers. `admit` raises for a key that cannot be."""
        decoded = Decoded(Cases(np.empty(0, np.int32)), [], [], [], {}, Counter(), marks := [])
        rows, likelihoods = array("i"), list[float]()
        for number, message in messages.items():
            try:
                items = self.sources.items(message.payload)
            except EbbnetError as error:
                decoded.refusals.append(Refusal(number, error, message.payload, whole=True))
                continue
            for item in items:
                for reader in self.sources.of_topic(message.topic):
                    try:
                        if not (part := reader.part(message, item)):
                            continue
                        row, faults = self._row(part, reader, likelihoods, decoded.other_fields)
                        if admit and part.role != LABEL:
                            admit(part.key)
                    except EbbnetError as error:
                        decoded.refusals.append(Refusal(number, error.with_traceback(None), item))
                        continue
                    decoded.refusals.extend(Refusal(number, fault, item) for fault in faults)
                    rows.extend(row)
                    decoded.ids.append(part.id)
                    decoded.sources.append(number)
                    marks.append(Mark(part.role, part.source, part.time, part.key))
        codes = np.array(rows, np.int32).reshape(-1, len(self._sizes))
        return decoded._replace(cases=Cases(codes, np.array(likelihoods, np.float64)))

    def batch(self, decoded: Decoded, arrivals: Any, keys: list[str] | None = None) -> CaseBatch:
        """`arrivals` is one time, or one for each case. `keys` are a keyed model's."""
        marks = decoded.marks or [UNMARKED] * (len(decoded.ids) * self._dated)
        if not marks:
            return CaseBatch(decoded.cases, decoded.ids, keys)
        if keys is None and any(mark.key for mark in marks):
            keys = [mark.key for mark in marks]
        return CaseBatch(decoded.cases, decoded.ids, keys, marks_array(marks, arrivals))

    def _row(
        self, part: Part, reader: SourceReader, likelihoods: list[float], others: Counter[str]
    ) -> tuple[list[int], list[EbbnetError]]:
        """A sensor's bad value is a fault that leaves the rest of its message good."""
        row, faults = [MISSING] * len(self._sizes), list[EbbnetError]()
        is_reading = part.role in (READING, TRIGGER)
        for name, value in part.values.items():
            variable = self._vocabulary.variable(name)
            if variable is None:
                others[str(name)] += 1
                continue
            code = self._coder.code_one(variable, value)
            try:
                if code == DOUBTFUL:
                    code = self._vocabulary.code(variable, value, likelihoods)
            except EbbnetError as error:
                if not is_reading:
                    raise
                code = MISSING
                faults.append(error.with_traceback(None))
            row[variable] = self._sizes[variable] if is_reading and code == MISSING else code
        if part.role == CASE and not part.id and row.count(MISSING) == len(row):
            raise _nothing_in(part, reader.source, self._vocabulary)
        return row, faults


def interleaved(own: Decoded, numbers: Sequence[int], sourced: Decoded) -> Decoded:
    """Both in the order of their messages. `numbers` gives the places of `own`'s among all."""
    if not numbers:
        return sourced
    sources = [*map(numbers.__getitem__, own.sources), *sourced.sources]
    order = np.argsort(np.array(sources, np.int64), kind="stable").tolist()
    codes = sourced.cases.codes
    shifted = np.where(codes <= SOFT, codes - len(own.cases.likelihoods), codes)
    likelihoods = np.concatenate([own.cases.likelihoods, sourced.cases.likelihoods])
    ids = own.ids + sourced.ids
    marks = (own.marks or [UNMARKED] * len(own.ids)) + (sourced.marks or [])
    refusals = [refusal._replace(source=numbers[refusal.source]) for refusal in own.refusals]
    return Decoded(
        Cases(np.concatenate([own.cases.codes, shifted])[order], likelihoods),
        [ids[at] for at in order],
        sorted(sources),
        sorted(refusals + sourced.refusals, key=lambda refusal: refusal.source),
        {numbers[source]: request for source, request in own.receipts.items()},
        own.other_fields + sourced.other_fields,
        [marks[at] for at in order],
    )


def _nothing_in(part: Part, source: Source, vocabulary: Vocabulary) -> EbbnetError:
    if any(vocabulary.variable(name) is not None for name in part.values):
        return EmptyCase()
    wanted = list((source.fields or {}).values()) or vocabulary.structure.variables
    return UnknownVariable(f"the message has none of the fields {listing(wanted)}")
