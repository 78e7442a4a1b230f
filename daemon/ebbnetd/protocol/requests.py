"""What can be asked of a model, on its `queries` and `control` topics."""

from typing import Annotated, Any, TypeAlias, get_args

import msgspec
from msgspec import Meta, Struct

from ebbnet.model.names import listing, quote
from ebbnetd.protocol.encoding import (
    BYTE_ORDER_MARK,
    UNREADABLE,
    BadMessage,
    decoders_of,
    encoding_of,
)
from ebbnetd.protocol.limits import MAX_ID_LENGTH, MAX_KEY_LENGTH

DEFAULT_DEADLINE_MS = 100.0

Id: TypeAlias = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | float
Key: TypeAlias = Annotated[str, Meta(min_length=1, max_length=MAX_KEY_LENGTH)]
Version: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Request(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Unknown fields are refused: a misspelt `evidence` must not be answered as no evidence."""

    id: Id | None = None
    reply_to: str | None = None
    key: Key | None = None


class Query(Request):
    """Posteriors of `targets`, or of every unobserved variable, given `evidence`."""

    targets: list[str] | str | None = None
    evidence: dict[str, Any] | None = None
    deadline_ms: Annotated[float, Meta(gt=0)] = DEFAULT_DEADLINE_MS
    method: str = "auto"
    version: Version | None = None
    progress: bool = False
    joint: bool = False
    credible: Annotated[float, Meta(gt=0, lt=1)] | None = None


class Operation(Request, tag_field="op", tag=str.lower):
    """A control request; `op` is the name of its class in lower case."""


class Status(Operation):
    """Counts, settings, scores and alarms."""


class Set(Operation):
    """Changes how the model learns. The settings may also stand beside `op`.

    `baseline` is the version whose frozen tables are scored beside the live ones.
    """

    settings: dict[str, Any] = {}
    baseline: Version | None = None


class Pause(Operation):
    """Stops learning. Cases are still journalled, and are learned on `resume`."""


class Resume(Operation):
    """Learns again."""


class Snapshot(Operation):
    """Stores the present version, or pins or unpins a stored one."""

    version: Version | None = None
    pin: bool = True
    note: Annotated[str, Meta(max_length=200)] | None = None


class Versions(Operation):
    """Lists the stored versions."""


class Table(Operation):
    """One variable's table, with sample sizes and intervals."""

    variable: str
    version: Version | None = None


class Diff(Operation):
    """The rows that moved most between two versions; without `new`, up to the present."""

    old: Version
    new: Version | None = None
    limit: Annotated[int, Meta(gt=0, le=10_000)] = 20


class Export(Operation):
    """A version's network as text. A long one comes in parts: ask again from the reply's `next`."""

    version: Version | None = None
    format: str = "net"
    offset: Version = 0


class Rollback(Operation):
    """Goes back to `version`, or relearns `without` the cases of versions `[first, last]`."""

    version: Version | None = None
    without: tuple[Version, Version] | None = None


Control: TypeAlias = (
    Status | Set | Pause | Resume | Snapshot | Versions | Table | Diff | Export | Rollback
)
OPERATIONS: dict[str, type[Control]] = {kind.__name__.lower(): kind for kind in get_args(Control)}


class _Address(Struct):
    id: Any = None
    reply_to: Any = None


_ADDRESS = decoders_of(_Address)


def address_of(payload: bytes) -> tuple[Id | None, object]:
    """A request's `id` and `reply_to`, even if the rest of it will be refused."""
    try:
        address = _ADDRESS[encoding_of(payload)](payload.removeprefix(BYTE_ORDER_MARK))
    except UNREADABLE:
        return None, None
    usable = type(address.id) in (str, int, float) and len(str(address.id)) <= MAX_ID_LENGTH
    return address.id if usable else None, address.reply_to


def read_query(fields: object) -> Query:
    query: Query = _convert(fields, Query, "query")
    if query.targets is None and query.evidence is None:
        raise BadMessage('a query needs "targets", "evidence" or both')
    return query


def read_control(fields: object) -> Control:
    op = fields.get("op") if isinstance(fields, dict) else None
    if not isinstance(fields, dict) or not isinstance(op, str) or op not in OPERATIONS:
        raise BadMessage(
            f'a control request needs an "op", and {quote(op)} is none; '
            f"choose from {listing(list(OPERATIONS))}"
        )
    if op == "set" and "settings" not in fields:
        ours = {"op", *Set.__struct_fields__}
        settings = {name: value for name, value in fields.items() if name not in ours}
        fields = {name: fields[name] for name in ours & fields.keys()} | {"settings": settings}
    control: Control = _convert(fields, OPERATIONS[op], f"{op} request")
    return control


def _convert(fields: object, kind: type[Request], what: str) -> Any:
    if isinstance(fields, dict):  # many serializers write a null for each field that is not set
        fields = {name: value for name, value in fields.items() if value is not None}
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise BadMessage(
            f"the {what} is not valid: {str(error)[:300]}; "
            f"its fields are {', '.join(kind.__struct_fields__)}"
        ) from None
