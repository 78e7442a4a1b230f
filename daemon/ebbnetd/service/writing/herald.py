"""Putting what the writer has done into rejects and events."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ebbnet.errors import ImpossibleEvidence
from ebbnet.monitors.alarms import Alarm
from ebbnetd.assembly.coding import named
from ebbnetd.assembly.stage import Taken
from ebbnetd.learning.once import Outcome
from ebbnetd.protocol.rejects import reject
from ebbnetd.protocol.replies import (
    AlarmEvent,
    ControlEvent,
    IncidentEvent,
    Notice,
    Reject,
    VersionEvent,
    WarningEvent,
)
from ebbnetd.service.state.ledger import Ledger
from ebbnetd.store.journal import CaseBatch


class Herald:
    """Says nothing of versions up to `quiet_up_to`, of which an earlier run has spoken."""

    def __init__(
        self,
        model: str,
        post: Callable[[Sequence[Notice]], None],
        report: Callable[[str, str], None],
    ) -> None:
        self._model, self._post, self._report = model, post, report
        self.quiet_up_to = self.said_up_to = 0

    def learned(
        self, ledger: Ledger, before: int, batch: CaseBatch, outcome: Outcome
    ) -> dict[int, str]:
        """Returns why each impossible case was so, by its place in the batch."""
        notices: list[Notice] = []
        reasons = {}
        for at in np.flatnonzero(outcome.impossible).tolist():
            if before + at >= self.quiet_up_to:
                notices.append(rejected := self._impossible(ledger, batch.part(at, at + 1)))
                reasons[at] = rejected.error.message
        self._say(ledger, notices)
        return reasons

    def assembled(self, ledger: Ledger, before: int, taken: Taken) -> dict[int, str]:
        """Returns why each record was refused, by its place in the batch."""
        notices: list[Notice] = [
            reject(self._model, error, named(step, ledger.learners.network), step.key or None)
            for step, error in taken.refusals
            if before + step.at >= self.quiet_up_to
        ]
        for prediction in taken.predictions:
            prediction.version += before + 1
            if prediction.version > self.quiet_up_to:
                notices.append(prediction)
        self._say(ledger, notices)
        return {step.at: str(error) for step, error in taken.refusals if step.own}

    def noticed(self, ledger: Ledger, alarms: list[Alarm], piles: list[str]) -> None:
        if ledger.version > self.quiet_up_to and (alarms or piles):
            stamp = self._stamp(ledger)
            self._say(ledger, [AlarmEvent(*stamp, **alarm._asdict()) for alarm in alarms])
            self._say(ledger, [WarningEvent(*stamp, "end_bin", message) for message in piles])

    def lost(self, ledger: Ledger, before: int) -> str:
        message = (
            f"the journal is damaged, and the cases of versions {before + 1} to {ledger.version} "
            "were not learned; check the disk, and send them again"
        )
        self._report("journal_damaged", message)
        self._say(ledger, [IncidentEvent(*self._stamp(ledger), "journal_damaged", message)])
        return message

    def changed(self, ledger: Ledger, request: dict[str, Any]) -> None:
        self._post([ControlEvent(*self._stamp(ledger), request)])

    def stored(self, ledger: Ledger, reason: str) -> Callable[[], None]:
        """The call to make once the ledger, as it is now, has been stored."""
        return partial(self._post, [VersionEvent(*self._stamp(ledger), reason)])

    def _impossible(self, ledger: Ledger, one: CaseBatch) -> Reject:
        (case,) = ledger.learners.network.vocabulary.decode(one.cases)
        if one.ids[0]:
            case["_id"] = one.ids[0]
        error = ImpossibleEvidence(ledger.learners.explain(one))
        return reject(self._model, error, case, one.keys[0] if one.keys else None)

    def _say(self, ledger: Ledger, notices: list[Notice]) -> None:
        if notices:
            self._post(notices)
            self.said_up_to = ledger.version

    def _stamp(self, ledger: Ledger) -> tuple[str, int, int, float]:
        return self._model, ledger.version, ledger.learners.cases, round(time.time(), 3)
