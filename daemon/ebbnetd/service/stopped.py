"""Control requests on the folder of a daemon that is not running."""

from functools import cached_property
from typing import Any

from ebbnetd.protocol.requests import read_control
from ebbnetd.service.answering.control import READ_ONLY, change, report
from ebbnetd.service.answering.library import Library
from ebbnetd.service.answering.reports import Reports
from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.writing.opening import Report, last_checkpoint, recovered, stored_network
from ebbnetd.service.writing.writer import Writer
from ebbnetd.store.folder import StateFolder


class StoppedModel:
    """Stored versions can be read even if the present one cannot be recovered."""

    def __init__(self, folder: StateFolder, warn: Report) -> None:
        self._keeper, self._warn = Keeper(folder, stored_network(folder)), warn
        self._reports = Reports(Library(self._keeper, lambda: self._writer.view))

    def control(self, op: str, **fields: Any) -> dict[str, Any]:
        given = {name: value for name, value in fields.items() if value is not None}
        request = read_control({"op": op, **given})
        if isinstance(request, READ_ONLY):
            return report(request, self._reports)
        result = change(request, self._writer)
        self._writer.finish()
        return result

    @cached_property
    def _writer(self) -> Writer:
        return recovered(last_checkpoint(self._keeper, self._warn), self._keeper, self._warn)
