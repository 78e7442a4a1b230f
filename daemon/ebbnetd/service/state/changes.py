"""The control requests that change a ledger, applied alike when they arrive and in a replay."""

import zlib
from typing import Any, TypeAlias

import msgspec

from ebbnet import Snapshot
from ebbnet.arrays import Floats
from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote
from ebbnetd.assembly.assembler import Assembler
from ebbnetd.learning.recent_ids import RecentIds
from ebbnetd.protocol.requests import Operation, Pause, Rollback, Set, read_control
from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.service.state.rollback import roll_back

# The `request`; one that comes from the settings file has `declared`, `ids` or `assembly`.
Record: TypeAlias = dict[str, Any]


def record_of(request: Operation) -> Record:
    """Refuses, before anything is changed, what the journal could not store."""
    try:
        fields = msgspec.to_builtins(msgspec.structs.replace(request, reply_to=None))
        msgspec.msgpack.encode(fields, order="sorted")
    except (TypeError, OverflowError) as error:
        raise InvalidSetting(
            f"a request holds only names, text and numbers of up to 64 bits ({error})"
        ) from None
    return {"request": fields}


def apply(record: Record, ledger: Ledger, keeper: Keeper) -> dict[str, Any]:
    """Makes the next version, or raises and changes nothing."""
    request = read_control(record["request"])
    ledger.learners.check_key(request.key)
    if isinstance(request, Set):
        _set(request, record, ledger, keeper)
    elif isinstance(request, Rollback):
        roll_back(ledger, keeper, request)
    elif request.key is None:
        ledger.paused = isinstance(request, Pause)
    else:
        raise InvalidSetting("a pause holds for all of a model's keys; leave out `key`")
    ledger.version += 1
    result = {"version": ledger.version, "cases": ledger.learners.cases, "paused": ledger.paused}
    remember(request, result, ledger)
    return result


def _set(request: Set, record: Record, ledger: Ledger, keeper: Keeper) -> None:
    learners = ledger.learners
    if request.baseline is not None and "baseline" not in record:
        # The record keeps the tables, because their version may be gone by the time of a replay.
        record["baseline"] = _tables_of(request.baseline, ledger, keeper)
    if "declared" in record:
        learners.engine.replace_settings(**record["declared"])
        ledger.declared = record["declared"]
    elif request.settings:
        learners.configure(request.settings, request.key)
    if "baseline" in record:
        network, ledger.baseline = learners.network, request.baseline
        learners.engine.set_baseline(
            Snapshot(network, record["baseline"], network.experience, 0, 0)
        )
    if "ids" in record:
        ledger.ids = RecentIds(record["ids"], ledger.ids.state()["oldest_first"])
    if "assembly" in record:
        state = ledger.assembler.state() | {"rules": record["assembly"]}
        ledger.assembler = Assembler.restore(state)


def _tables_of(version: int, ledger: Ledger, keeper: Keeper) -> Floats:
    if ledger.learners.keyed:
        raise InvalidSetting("a keyed model's baseline is always its start")
    now = version == ledger.version
    learners = ledger.learners if now else keeper.learners_of(keeper.find(version))
    return learners.tables(version).snapshot(None).probabilities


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
