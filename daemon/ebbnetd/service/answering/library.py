"""A model's tables by version: the present one, and those that are stored."""

from collections.abc import Callable
from functools import lru_cache

from ebbnet import Snapshot
from ebbnetd.learning.learners import Tables
from ebbnetd.service.state.keeper import Keeper
from ebbnetd.service.writing.view import View

# Enough for a diff. One version of a keyed model can take hundreds of megabytes.
MOST_LOADED = 2


class Library:
    """Safe on any thread."""

    def __init__(self, keeper: Keeper, present: Callable[[], View]) -> None:
        self.network, self.keeper, self.present = keeper.network, keeper, present
        self._stored = lru_cache(MOST_LOADED)(self._load)

    def snapshot(self, key: str | None, version: int | None) -> Snapshot:
        if version is None or not self.keeper.folder.archive.find("version", version):
            view = self.present()
            if version in (None, view.version):
                return view.tables.snapshot(key)
        return self._stored(version).snapshot(key)

    def _load(self, version: int) -> Tables:
        return self.keeper.learners_of(self.keeper.find(version)).tables(version)
