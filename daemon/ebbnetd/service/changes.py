"""The control requests that change a ledger, applied alike when they arrive and in a replay."""

import zlib
from typing import Any, TypeAlias

import msgspec

from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote
from ebbnetd.protocol.requests import Operation, Pause, Resume, Rollback, Set, read_control
from ebbnetd.service.keeper import Keeper
from ebbnetd.service.ledger import Ledger
from ebbnetd.service.recent_ids import RecentIds
from ebbnetd.service.rollback import roll_back

Change: TypeAlias = Set | Pause | Resume | Rollback
# The `request`; one that comes from the settings file has `declared` or `ids`.
Record: TypeAlias = dict[str, Any]


def record_of(request: Operation) -> Record:
    return {"request": msgspec.to_builtins(msgspec.structs.replace(request, reply_to=None))}


def apply(record: Record, ledger: Ledger, keeper: Keeper) -> dict[str, Any]:
    """Makes the next version, or raises and changes nothing."""
    request = read_control(record["request"])
    if request.key is not None and not isinstance(request, Rollback):
        raise InvalidSetting("settings and pauses hold for all of a model's keys; leave out `key`")
    if "declared" in record:
        ledger.learners.replace_settings(record["declared"])
        ledger.declared = record["declared"]
    elif isinstance(request, Set):
        ledger.learners.configure(request.settings)
    elif isinstance(request, Rollback):
        roll_back(ledger, keeper, request)
    else:
        ledger.paused = isinstance(request, Pause)
    if record.get("ids", ledger.ids.capacity) != ledger.ids.capacity:
        ledger.ids = RecentIds(record["ids"], ledger.ids.state()["oldest_first"])
    ledger.version += 1
    result = {"version": ledger.version, "cases": ledger.learners.cases, "paused": ledger.paused}
    remember(request, result, ledger)
    return result


def remember(request: Operation, result: dict[str, Any], ledger: Ledger) -> None:
    if request.id is not None:
        ledger.remember(str(request.id), _fingerprint(request), result)


def earlier_result(request: Operation, ledger: Ledger) -> dict[str, Any] | None:
    """What this request gave when it was applied, if it was."""
    if request.id is None or str(request.id) not in ledger.applied:
        return None
    fingerprint, result = ledger.applied[str(request.id)]
    if fingerprint != _fingerprint(request):
        raise InvalidSetting(
            f"the id {quote(request.id)} was used for another request, and each id is applied "
            "once; send this one with a new id"
        )
    return dict(result, repeated=True)


def _fingerprint(request: Operation) -> int:
    return zlib.crc32(msgspec.msgpack.encode(record_of(request), order="sorted"))
