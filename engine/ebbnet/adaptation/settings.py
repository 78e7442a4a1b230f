"""How each variable learns: the user's settings, checked and turned into what the kernels read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np

from ebbnet.adaptation.dirichlet import RULE
from ebbnet.arrays import Records
from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote
from ebbnet.model.structure import Structure

Mode = Literal["fading", "accumulating", "fixed"]
FadeBy = Literal["information", "visit", "case"]
Rule = Literal["dirichlet", "fractional"]

SMALLEST_ESS, LARGEST_ESS = 1e-9, 1e15


@dataclass(frozen=True)
class TableSettings:
    """How one table learns. None leaves `ess` and `mss` to their defaults."""

    mode: Mode = "fading"
    ess: float | None = None
    mss: float | None = None
    fade_by: FadeBy = "information"
    floor: float = 0.5
    rule: Rule = "dirichlet"

    def __post_init__(self) -> None:
        for name, choices in (("mode", Mode), ("fade_by", FadeBy), ("rule", Rule)):
            if getattr(self, name) not in get_args(choices):
                raise InvalidSetting(
                    f"{name} cannot be {quote(getattr(self, name))}; "
                    f"choose from {', '.join(get_args(choices))}"
                )
        if self.ess is not None:
            _check_range("ess", self.ess, SMALLEST_ESS, LARGEST_ESS)
        if self.mss is not None:
            _check_range("mss", self.mss, 2, math.inf)
        _check_range("floor", self.floor, 0, LARGEST_ESS)

    def forget(self, states: int, entries: int) -> float:
        """The share of its counts that a row forgets for each whole count that it gains."""
        if self.mode != "fading":
            return 0.0
        # The paper's default assumes that every row fades on every case.
        default = 100 * entries if self.fade_by == "case" else max(1000, 100 * states)
        return 1 / (self.mss or default)


@dataclass(frozen=True)
class Settings:
    """Settings for every table, and what single variables change of them."""

    common: TableSettings = field(default_factory=TableSettings)
    variables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def changed(
        self, structure: Structure, common: Mapping[str, Any], variables: Mapping[str, Any]
    ) -> Self:
        merged = dict(self.variables)
        for name, changes in variables.items():
            own = structure.variables[structure.index(name)]
            merged[own] = {**merged.get(own, {}), **_known(changes)}
        settings = replace(self, common=replace(self.common, **_known(common)), variables=merged)
        for name in merged:
            try:
                settings.of(name)
            except InvalidSetting as error:
                raise InvalidSetting(f"{name}: {error}") from None
        return settings

    def of(self, variable: str) -> TableSettings:
        changes = self.variables.get(variable)
        return replace(self.common, **changes) if changes else self.common

    def rules(self, structure: Structure) -> Records:
        rules = []
        for name, shape in zip(structure.variables, structure.shapes, strict=True):
            table, states = self.of(name), shape[-1]
            rules.append(
                (
                    table.mode != "fixed",
                    table.rule == "fractional",
                    get_args(FadeBy).index(table.fade_by),
                    table.forget(states, math.prod(shape)),
                    table.floor / states,
                )
            )
        return np.array(rules, RULE)


def _known(changes: object) -> Mapping[str, Any]:
    names = [setting.name for setting in fields(TableSettings)]
    if not isinstance(changes, Mapping):
        raise InvalidSetting(f"settings map names to values, unlike {quote(changes)}")
    for name in changes:
        if name not in names:
            raise InvalidSetting(f"there is no setting {quote(name)}; there are {', '.join(names)}")
    return changes


def _check_range(name: str, value: Any, least: float, most: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InvalidSetting(
            f"{name} must be a number from {least:g} to {most:g}, not {quote(value)}"
        )
