"""What the writer shows of a model."""

from typing import NamedTuple

from ebbnetd.learning.learners import Learners, Tables
from ebbnetd.service.state.ledger import Ledger, Totals
from ebbnetd.store.journal import Tip


class View(NamedTuple):
    """One version, for queries, control and metrics to read on any thread.

    All is immutable but `learners`, whose scores, alarms and settings may be a little ahead.
    """

    version: int
    position: int
    paused: bool
    totals: Totals
    baseline: int | None
    tables: Tables
    learners: Learners
    assembly: dict[str, int]  # the assembler's counts, and how many cases are `open`
    next_tick: float
    ticks_wanted: int

    @classmethod
    def of(cls, ledger: Ledger) -> "View":
        tables = ledger.learners.tables(ledger.version)
        place = ledger.version, ledger.position, ledger.paused
        assembler = ledger.assembler
        counts = {"open": assembler.joiner.open, **+assembler.counts}
        assembly = counts, assembler.next_tick(), assembler.ticks_wanted()
        return cls(*place, ledger.totals, ledger.baseline, tables, ledger.learners, *assembly)

    def outcomes(self, tip: Tip) -> dict[str, int]:
        """What became of every case, those refused before the journal included."""
        learned, duplicate, impossible, lost, unjoined = self.totals
        rejected = tip.refused + impossible + lost + unjoined
        return {"learned": learned, "duplicate": duplicate, "rejected": rejected}
