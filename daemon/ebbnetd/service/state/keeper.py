"""Storing a ledger's checkpoints and versions, and getting versions back."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ebbnet import Network
from ebbnet.model.names import listing
from ebbnetd.learning.learners import Learners
from ebbnetd.protocol.replies import UnknownVersion
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.service.state.lineage import Lineage
from ebbnetd.store.archive import Stored
from ebbnetd.store.errors import Damaged
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.packing import OnDemand
from ebbnetd.store.retention import MEGABYTE, Retention, surplus


class Keeper:
    def __init__(self, folder: StateFolder, network: Network) -> None:
        self.folder, self.network = folder, network

    def checkpoint_of(self, ledger: Ledger) -> Callable[[], None]:
        """Copies the ledger now. The call returned stores the copy, from any thread."""
        state, place = ledger.state(), _place(ledger)
        duplicates, ledger.duplicates = ledger.duplicates, []
        assembled, ledger.assembled = ledger.assembled, []

        def save() -> None:
            if assembled:
                self.folder.journal.add_assembled(assembled)
            if duplicates:
                self.folder.journal.add_duplicates(np.concatenate(duplicates))
            self.folder.archive.save("checkpoint", state, *place)

        return save

    def version_of(self, ledger: Ledger, reason: str, pinned: bool = False) -> Callable[[], None]:
        """As `checkpoint_of`."""
        save = self.folder.archive.save
        return partial(save, "version", ledger.past(), *_place(ledger), reason, pinned)

    def prune(self, retention: Retention) -> None:
        """Keeps two checkpoints in case one is damaged, and the first while it can be replayed."""
        archive, journal = self.folder.archive, self.folder.journal
        checkpoints = archive.all("checkpoint")
        needed = checkpoints[-2:][0]
        spare = checkpoints[checkpoints[0].position >= journal.first_position : -2]
        with self.folder.database.transaction():
            archive.delete(spare + surplus(archive.all("version"), retention))
            journal.trim(int(retention.journal_mb * MEGABYTE), needed.position, needed.version)

    def find(self, version: int) -> Stored:
        if stored := self.folder.archive.find("version", version):
            return stored
        others = [stored.version for stored in self.folder.archive.all("version")]
        nearest = sorted(sorted(others, key=lambda other: abs(other - version))[:4])
        raise UnknownVersion(
            f"version {version} is not stored; the nearest that are: "
            f"{listing(list(map(str, nearest)))} (`versions` lists all, `snapshot` stores one)"
        )

    def lineage_of(self, stored: Stored) -> Lineage:
        return Lineage(**self.folder.archive.outline(stored)["lineage"])

    def learners_of(self, stored: Stored) -> Learners:
        """An array at a time, since many keys would not fit in memory once more."""
        try:
            state = self.folder.archive.outline(stored)["learners"]
            return Learners.restore(self.network, state | {"learner": OnDemand(state["learner"])})
        except Damaged:
            self.find(stored.version)  # it may have been thinned out meanwhile
            raise


def _place(ledger: Ledger) -> tuple[int, int, int]:
    return ledger.version, ledger.position, ledger.learners.cases
