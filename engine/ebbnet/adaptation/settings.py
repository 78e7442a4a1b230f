"""The user's settings: plain values, checked before anything is changed."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from ebbnet.adaptation.checks import LARGEST_ESS, SMALLEST_ESS, known, listed, number
from ebbnet.adaptation.rows import merged_rows
from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote
from ebbnet.model.structure import Structure

Mode = Literal["fading", "accumulating", "fixed", "auto", "type"]
FadeBy = Literal["information", "visit", "case"]
Rule = Literal["dirichlet", "fractional"]

# The count that `lift_zeros = true` spreads over a row's states.
DEFAULT_LIFT = 0.5


@dataclass(frozen=True)
class TableSettings:
    """How one table learns. None leaves `ess` and `mss` to their defaults."""

    mode: Mode = "fading"
    ess: float | None = None
    mss: float | None = None
    fade_by: FadeBy = "information"
    floor: float = 0.5
    rule: Rule = "dirichlet"
    lift_zeros: bool | float = False
    alarms: bool = True

    def __post_init__(self) -> None:
        for name, choices in (("mode", Mode), ("fade_by", FadeBy), ("rule", Rule)):
            if getattr(self, name) not in get_args(choices):
                raise InvalidSetting(
                    f"{name} cannot be {quote(getattr(self, name))}; "
                    f"choose from {', '.join(get_args(choices))}"
                )
        if self.ess is not None:
            number("ess", self.ess, SMALLEST_ESS, LARGEST_ESS)
        if self.mss is not None:
            number("mss", self.mss, 2, math.inf)
        number("floor", self.floor, 0, LARGEST_ESS)
        if not isinstance(self.lift_zeros, bool):
            number("lift_zeros, unless true or false,", self.lift_zeros, 0, LARGEST_ESS)
        if not isinstance(self.alarms, bool):
            raise InvalidSetting(f"alarms must be true or false, not {quote(self.alarms)}")

    def forget(self, states: int, entries: int) -> float:
        """The share of its counts that a row forgets for each whole count that it gains."""
        if self.mode != "fading":
            return 0.0
        # The paper's default assumes that every row fades on every case.
        default = 100 * entries if self.fade_by == "case" else max(1000, 100 * states)
        return 1 / (self.mss or default)

    def lift(self, states: int) -> float:
        """The count that each zero gets."""
        return DEFAULT_LIFT / states if self.lift_zeros is True else float(self.lift_zeros)


@dataclass(frozen=True)
class ModelSettings:
    """What holds for a whole model, and for all its keys."""

    targets: tuple[str, ...] = ()
    false_alarm_rate: float = 1e-6
    score_every: int | None = None
    # The most work that one pass over one case may take, about a fifth of a second.
    budget: float = 5e8

    def __post_init__(self) -> None:
        number("false_alarm_rate", self.false_alarm_rate, 1e-30, 0.01)
        if self.score_every is not None and number("score_every", self.score_every, 1, 1e9) % 1:
            raise InvalidSetting(f"score_every must be a whole number, not {self.score_every}")
        number("budget", self.budget, 1, 1e15)


TABLE_NAMES = tuple(field.name for field in fields(TableSettings))
MODEL_NAMES = tuple(field.name for field in fields(ModelSettings))


class Settings:
    """What the user has set, and what follows from that for each table. Immutable.

    `changes` go on top of `given`, which is already checked; None takes a setting back.
    """

    def __init__(
        self, structure: Structure, given: Mapping[str, Any], changes: Mapping[str, Any]
    ) -> None:
        self.structure = structure
        changes = known(changes, (*TABLE_NAMES, *MODEL_NAMES, "variables"))
        merged = _without_none({**given, **changes})
        if "targets" in merged:
            targets = map(structure.index, listed("targets", merged["targets"]))
            merged["targets"] = [structure.variables[v] for v in dict.fromkeys(targets)]
        own = _merged_variables(structure, given.get("variables", {}), changes.get("variables"))
        self._given = _without_none(merged | {"variables": own or None})

        self.model = ModelSettings(**_part(merged, MODEL_NAMES))
        self.common = TableSettings(**_part(merged, TABLE_NAMES))
        if self.common.mode == "type":
            raise InvalidSetting(
                "the mode `type` is for single variables; set it under `variables`"
            )
        self.tables = [self._table(name, own.get(name)) for name in structure.variables]
        self.own = own
        self.rows = {structure.index(name): own[name].get("rows", []) for name in own}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self._given == other._given

    def __hash__(self) -> int:
        return hash(self.common)

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        return Settings(self.structure, self._given, changes)

    def given(self) -> dict[str, Any]:
        return deepcopy(self._given)

    def in_full(self) -> dict[str, Any]:
        """With the defaults spelled out."""
        return (
            vars(self.common) | vars(self.model) | {"targets": [], "variables": {}} | self.given()
        )

    def _table(self, name: str, own: Mapping[str, Any] | None) -> TableSettings:
        if not own:
            return self.common
        try:
            table = replace(self.common, **_part(own, TABLE_NAMES))
        except InvalidSetting as error:
            raise InvalidSetting(f"{name}: {error}") from None
        if table.mode == "type" and self.structure.parents[self.structure.index(name)]:
            raise InvalidSetting(f"{name} has parents, and the mode `type` is for roots only")
        return table


def _merged_variables(
    structure: Structure, given: Mapping[str, Any], changes: object
) -> dict[str, Any]:
    if not isinstance(changes, Mapping | None):
        raise InvalidSetting("`variables` maps each variable's name to its own settings")
    merged = dict(given)
    for spelling, own in (changes or {}).items():
        variable = structure.index(spelling)
        name = structure.variables[variable]
        before = merged.pop(name, {})
        if own is None:
            continue
        try:
            own = known(own, (*TABLE_NAMES, "rows"))
            if own.get("rows") is not None:
                own["rows"] = merged_rows(structure, variable, before.get("rows", []), own["rows"])
        except InvalidSetting as error:
            raise InvalidSetting(f"{name}: {error}") from None
        if after := _without_none(before | own):
            merged[name] = after
    return merged


def _part(settings: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: settings[name] for name in names if name in settings}


def _without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
