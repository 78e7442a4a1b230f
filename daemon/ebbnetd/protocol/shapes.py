"""The shapes that a message of cases can take, apart from what its values mean."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import msgspec

from ebbnet.errors import TooLarge
from ebbnet.model.names import quote
from ebbnetd.protocol.encoding import (
    UNREADABLE,
    BadMessage,
    Encoding,
    decode,
    decoders_of,
    encoding_of,
)
from ebbnetd.protocol.requests import Id
from ebbnetd.protocol.rows import plain_rows

ReadRows: TypeAlias = Callable[[list[str], msgspec.Raw, Encoding], list[Any]]


class Table(NamedTuple):
    columns: list[str]
    rows: list[Any]


class ReceiptRequest(msgspec.Struct, rename={"id": "_receipt", "reply_to": "_reply_to"}):
    id: Id | None = None
    reply_to: str | None = None


class _PlainTable(ReceiptRequest, kw_only=True, forbid_unknown_fields=True):
    columns: list[str] = msgspec.field(name="_columns")
    rows: msgspec.Raw = msgspec.field(name="_rows")


class _PlainList(ReceiptRequest, kw_only=True, forbid_unknown_fields=True):
    cases: list[msgspec.Raw] = msgspec.field(name="_cases")


_TABLE = decoders_of(_PlainTable)
_LIST = decoders_of(_PlainList | list[msgspec.Raw])
_RECEIPT = decoders_of(ReceiptRequest)


def unwrap(
    payload: bytes, most_cases: int, read_rows: ReadRows = plain_rows
) -> tuple[Table | list[Any], ReceiptRequest]:
    """A message's cases, as a table or as a list whose items may still be `msgspec.Raw`."""
    cases, receipt = _unwrap(payload, read_rows)
    count = len(cases.rows if isinstance(cases, Table) else cases)
    if count > most_cases:
        raise TooLarge(
            f"the batch has {count:,} cases, and the limit is {most_cases:,}; send smaller batches"
        )
    return cases, receipt


def receipt_request(payload: bytes) -> ReceiptRequest:
    """What can be read of a refused message's wish for a receipt."""
    with suppress(*UNREADABLE):
        request: ReceiptRequest = _RECEIPT[encoding_of(payload)](payload)
        return request
    return ReceiptRequest()


def _unwrap(payload: bytes, read_rows: ReadRows) -> tuple[Table | list[Any], ReceiptRequest]:
    """The first two ways are quick, since their types show that nothing is nested too deep."""
    encoding = encoding_of(payload)
    with suppress(*UNREADABLE):
        table = _TABLE[encoding](payload)
        return Table(table.columns, read_rows(table.columns, table.rows, encoding)), table
    with suppress(*UNREADABLE):
        batch = _LIST[encoding](payload)
        return (batch, ReceiptRequest()) if isinstance(batch, list) else (batch.cases, batch)
    message = decode(payload)
    if isinstance(message, list):
        return message, ReceiptRequest()
    if not isinstance(message, dict):
        raise BadMessage(
            f"a message of cases is an object or a list of objects, unlike {quote(message)}"
        )
    receipt = receipt_request(payload) if "_receipt" in message else ReceiptRequest()
    return _contents(message), receipt


def _contents(message: dict[Any, Any]) -> Table | list[Any]:
    if not message.keys() & {"_columns", "_rows", "_cases"}:
        return [message]
    # Passing over such a field would learn the cases without what it says of all of them.
    for field in message.keys() - {"_columns", "_rows", "_cases", "_receipt", "_reply_to"}:
        if field in ("_id", "_open") or not str(field).startswith("_"):
            raise BadMessage(f"a batch cannot have the field {quote(field)}; put it in each case")
    columns, rows, cases = map(message.get, ("_columns", "_rows", "_cases"))
    if isinstance(cases, list) and columns is None and rows is None:
        return cases
    named = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
    if isinstance(columns, list) and named and isinstance(rows, list) and cases is None:
        return Table(columns, rows)
    raise BadMessage(
        'a batch needs "_columns", a list of names, with "_rows", a list of lists; '
        'or "_cases", a list of objects'
    )
