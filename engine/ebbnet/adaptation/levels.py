"""The learners of a network's coarser levels, which follow the fine one case by case."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ebbnet.adaptation.settings import TABLE_NAMES
from ebbnet.arrays import Floats
from ebbnet.errors import InvalidNetwork
from ebbnet.model.cases import Cases
from ebbnet.model.levels import Level

if TYPE_CHECKING:
    from ebbnet.adaptation.learner import Learner


class LevelLearners:
    """They take the settings that hold for every table, and raise no alarms."""

    def __init__(
        self, kind: type["Learner"], levels: tuple[Level, ...], settings: Mapping[str, Any]
    ) -> None:
        self._kind, self._levels = kind, levels
        self._learners = {lv.network.name: kind(lv.network, **_common(settings)) for lv in levels}
        # Stored levels that this network was not given are kept, in case they come back.
        self._absent: dict[str, Any] = {}

    def learn(self, cases: Cases, scores: Floats) -> None:
        for level, learner in zip(self._levels, self._learners.values(), strict=True):
            learner.learn(level.translate(cases._replace(codes=cases.codes[scores > -np.inf])))

    def configure(self, changes: Mapping[str, Any]) -> None:
        for learner in self._learners.values():
            learner.configure(**_common(changes))

    def replace_settings(self, settings: Mapping[str, Any]) -> None:
        for learner in self._learners.values():
            learner.replace_settings(**_common(settings))

    def snapshots(self) -> tuple[Level, ...]:
        pairs = zip(self._levels, self._learners.values(), strict=True)
        return tuple(replace(level, network=learner.snapshot()) for level, learner in pairs)

    def take_tables(self, other: "LevelLearners") -> None:
        self._absent = other._absent
        for name in self._learners.keys() & other._learners.keys():
            self._learners[name].take_tables(other._learners[name])

    def state(self) -> dict[str, Any]:
        return self._absent | {name: learner.state() for name, learner in self._learners.items()}

    def restore(self, states: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        self.replace_settings(settings)
        self._absent = {name: state for name, state in states.items() if name not in self._learners}
        for name in self._learners.keys() & states.keys():
            try:
                self._learners[name] = self._kind.restore(
                    self._learners[name].network, states[name]
                )
            except InvalidNetwork:
                raise InvalidNetwork(
                    f"the level {name} is not the one whose tables are stored; "
                    "bring that back, or give this one another name to start it afresh"
                ) from None


def _common(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in TABLE_NAMES if name in settings} | {"alarms": False}
