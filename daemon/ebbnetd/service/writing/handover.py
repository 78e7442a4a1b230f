"""A model as bytes that need nothing else: for its next owner, and for replicas."""

from typing import Any

from ebbnet import Network
from ebbnetd.learning.learners import Learners, Tables
from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.service.writing.opening import begin
from ebbnetd.service.writing.writer import Writer
from ebbnetd.store.errors import Damaged, Mismatch
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.format import FORMAT, check_format
from ebbnetd.store.networks import differences, network_state, restore_network
from ebbnetd.store.packing import checksum, pack_parts, unpack

_SEAL_BYTES = 4


def hand_over(writer: Writer, whole: bool = True) -> bytes:
    """Belongs to the writer's thread. Unless `whole`, there is only enough for `tables_of`.

    The offsets are those after the batch being learned, so that batch goes along too.
    """
    ledger, keeper = writer.ledger, writer.keeper
    state: dict[str, Any] = {"format": FORMAT, "network": network_state(keeper.network)}
    if whole:
        state |= {
            "ledger": ledger.state(),
            "journal": keeper.folder.journal.end_at(ledger.position),
        }
    else:
        state["ledger"] = ledger.past() | {"version": ledger.version}
    parts = pack_parts(state)
    return b"".join([*parts, checksum(parts).to_bytes(_SEAL_BYTES)])


def take_over(folder: StateFolder, data: bytes, version: int = 0) -> None:
    """Replaces all that a folder holds, so that it goes on from where `hand_over` left off.

    A higher `version` passes over numbers that the last owner may have shown since.
    """
    state = _opened(data)
    keeper = Keeper(folder, restore_network(state["network"]))
    ledger = Ledger.restore(keeper.network, state["ledger"])
    ledger.version = max(ledger.version, version)
    with folder.database.transaction():
        folder.archive.clear()
        folder.journal.restart(**state["journal"])
        begin(keeper, ledger)
    folder.journal.reload()


def tables_of(network: Network, data: bytes) -> Tables:
    """`network` must be the one that the model was started with."""
    state = _opened(data)
    if differences(restore_network(state["network"]), network):
        raise Mismatch("the model's owner serves another network; serve the same one here")
    ledger = state["ledger"]
    return Learners.restore(network, ledger["learners"]).tables(ledger["version"])


def _opened(data: bytes) -> Any:
    body = memoryview(data)[:-_SEAL_BYTES]
    if not body or checksum([body]).to_bytes(_SEAL_BYTES) != data[-_SEAL_BYTES:]:
        raise Damaged("a model that was handed over is damaged: its checksum does not match")
    state = unpack(body)
    check_format(state["format"], "the model that was handed over")
    return state
