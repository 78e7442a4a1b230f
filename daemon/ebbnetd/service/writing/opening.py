"""From a state folder to a ledger: a new one, the last checkpoint's, or one for a new network."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import structlog

from ebbnet import Network
from ebbnet.adaptation.settings import Settings
from ebbnet.errors import EbbnetError, InvalidSetting
from ebbnet.model.names import listing
from ebbnetd.assembly.assembler import Assembler
from ebbnetd.assembly.checks import check_assembly
from ebbnetd.assembly.coding import recoded
from ebbnetd.assembly.rules import Rules
from ebbnetd.learning.learners import Learners
from ebbnetd.learning.recent_ids import RecentIds
from ebbnetd.protocol.requests import Set
from ebbnetd.service.state.changes import record_of
from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.service.state.lineage import Lineage
from ebbnetd.service.writing.herald import Herald
from ebbnetd.service.writing.writer import Writer
from ebbnetd.settings import ModelSettings
from ebbnetd.store.errors import Damaged, Mismatch, StateError
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.networks import differences, network_state, restore_network, unchanged_tables

log = structlog.get_logger()

Report = Callable[[str, str], None]


def open_model(
    folder: StateFolder,
    network: Network,
    model: ModelSettings,
    rules: Rules,
    report: Report,
    carry_over: bool = False,
) -> tuple[Ledger, Keeper]:
    """The ledger to recover from. With `carry_over`, another network may replace the stored one."""
    check_model(folder, network, model, carry_over)
    if not folder.archive.all("network"):
        fresh = Learners.start(network, model.keyed, model.learning)
        ids = RecentIds(rules.most_closed)
        begin(Keeper(folder, network), Ledger(fresh, ids, model.learning, Assembler(rules)))
    stored = stored_network(folder)
    changed = carry_over and differences(stored, network)
    keeper = Keeper(folder, stored if changed else network)
    ledger = last_checkpoint(keeper, report)
    if ledger.learners.keyed != model.keyed:
        raise Mismatch(
            f"{folder.path} holds a model that is {'' if ledger.learners.keyed else 'not '}keyed; "
            "set `keyed` as it was, or start afresh in another folder with --state"
        )
    if changed:
        _carry_over(recovered(ledger, keeper, report), network, model, rules)
        keeper = Keeper(folder, network)
        ledger = last_checkpoint(keeper, report)
    return ledger, keeper


def check_model(
    folder: StateFolder, network: Network, model: ModelSettings, carry_over: bool
) -> None:
    """Raises what can be found wrong at once, with no broker and no kernel."""
    try:
        targets = Settings(network.structure, {}, model.learning).model.targets
        check_assembly(model, network, targets)
    except EbbnetError as error:
        raise InvalidSetting(f"in the settings of {model.name}: {error}") from None
    if folder.archive.all("network") and not carry_over:
        stored = stored_network(folder)
        if changed := differences(stored, network):
            unchanged = len(unchanged_tables(stored, network))
            raise Mismatch(_mismatch(folder, model, changed, unchanged))


def stored_network(folder: StateFolder) -> Network:
    networks = folder.archive.all("network")
    if not networks:
        raise StateError(
            f"{folder.path} holds no model; name a folder that `ebbnet serve` has used"
        )
    return restore_network(folder.archive.load(networks[0]))


def last_checkpoint(keeper: Keeper, report: Report) -> Ledger:
    """An older one does as well as the last, if the journal still follows on from it."""
    folder = keeper.folder
    for stored in reversed(folder.archive.all("checkpoint")):
        if stored.position >= folder.journal.first_position:
            try:
                return Ledger.restore(keeper.network, folder.archive.load(stored))
            except Damaged as error:
                report("checkpoint_damaged", f"{error}; trying the one before")
    raise Damaged(
        f"no checkpoint in {folder.path} can be read; restore the folder from a backup, or "
        "`ebbnet export --version` a stored version and serve that with a new --state"
    )


def recovered(ledger: Ledger, keeper: Keeper, report: Report) -> Writer:
    """A writer with no broker behind it, which has learned all that it can."""
    writer = Writer(ledger, keeper, Herald(keeper.network.name, lambda _: None, report))
    writer.recover()
    writer.catch_up()
    return writer


def follow_settings(writer: Writer, learning: dict[str, Any], rules: Rules) -> None:
    """Journals what has changed in the settings, so that a replay does not depend on them."""
    if learning.get("ess") not in (None, writer.ledger.declared.get("ess")):
        log.warning("ess_kept", detail="a restart keeps the sample sizes; use `ebbnet set --ess`")
    if learning != writer.ledger.declared:
        writer.change(record_of(Set(learning)) | {"declared": learning})
    assembly = {"assembly": msgspec.to_builtins(rules)}
    if rules.most_closed != writer.ledger.ids.capacity:
        writer.change(record_of(Set()) | {"ids": rules.most_closed, **assembly})
    elif rules != writer.ledger.assembler.rules:
        writer.change(record_of(Set()) | assembly)


def begin(keeper: Keeper, ledger: Ledger) -> None:
    """Stores the first state of an empty archive."""
    with keeper.folder.database.transaction():
        keeper.folder.archive.save("network", network_state(keeper.network))
        keeper.version_of(ledger, "start", pinned=True)()
        keeper.checkpoint_of(ledger)()


def _carry_over(writer: Writer, network: Network, model: ModelSettings, rules: Rules) -> None:
    """Old records and versions mean nothing to the new network, so they move to a copy."""
    ledger, folder = writer.ledger, writer.keeper.folder
    if ledger.paused and ledger.position < folder.journal.tip.position:
        raise Mismatch(
            f"the model in {folder.path} is paused with cases waiting, which only the old network "
            "can read; serve that one and resume it first"
        )
    writer.finish()
    folder.copy_to(folder.path / f"until-version-{ledger.version}")
    unchanged = unchanged_tables(writer.keeper.network, network)
    ledger.learners = ledger.learners.carried_over(network, unchanged, model.learning)
    ledger.declared, ledger.lineage, ledger.baseline = model.learning, Lineage(), None
    ledger.assembler = ledger.assembler.carried_over(
        rules, partial(recoded, writer.keeper.network, network)
    )
    ledger.version += 1
    with folder.database.transaction():
        folder.archive.clear()
        folder.journal.restart(folder.journal.tip._asdict())
        begin(Keeper(folder, network), ledger)
    folder.journal.reload()


def _mismatch(
    folder: StateFolder, model: ModelSettings, changed: dict[str, list[str]], unchanged: int
) -> str:
    how = "; ".join(f"{what}: {listing(names)}" for what, names in changed.items())
    return (
        f"{model.network} is not the network that {folder.path} was started with ({how}). "
        f"Add --carry-over to go on with it and keep the counts of the {unchanged} unchanged "
        "tables, or serve the old network, or start afresh in another folder with --state"
    )
