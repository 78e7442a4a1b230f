"""What the writer shows of a model."""

from typing import NamedTuple

from ebbnetd.service.learners import Tables
from ebbnetd.service.ledger import Ledger, Totals
from ebbnetd.store.journal import Tip


class View(NamedTuple):
    """One version, immutable, for queries, control and metrics to read on any thread."""

    version: int
    position: int
    paused: bool
    totals: Totals
    tables: Tables

    @classmethod
    def of(cls, ledger: Ledger) -> "View":
        tables = ledger.learners.tables(ledger.version)
        return cls(ledger.version, ledger.position, ledger.paused, ledger.totals, tables)

    def outcomes(self, tip: Tip) -> dict[str, int]:
        """What became of every case, those refused before the journal included."""
        learned, duplicate, impossible, lost = self.totals
        rejected = tip.refused + impossible + lost
        return {"learned": learned, "duplicate": duplicate, "rejected": rejected}
