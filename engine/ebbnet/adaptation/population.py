"""Copies of a network, with the settings that each follows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ebbnet.adaptation.auto.mixture import mix_all
from ebbnet.adaptation.rows import checked_rows, selection, sizes_of
from ebbnet.adaptation.rules import compiled, rules_for
from ebbnet.adaptation.settings import MODEL_NAMES, Settings
from ebbnet.adaptation.stock import Stock
from ebbnet.arrays import Floats, Ints
from ebbnet.errors import InvalidNetwork, InvalidSetting, TooLarge
from ebbnet.inference.engine import engine_for
from ebbnet.model.network import Network

MOST_PROFILES = 1000


class Resize(NamedTuple):
    variable: int
    rows: tuple[slice, ...]
    sizes: Floats


class Population:
    """Most copies follow the first profile of settings; one that was set apart has another.

    A method that raises has changed nothing. None of them is safe on two threads at once.
    """

    def __init__(self, network: Network) -> None:
        self.structure = network.structure
        self.engine = engine_for(network.structure, network.probabilities)
        self.stock = Stock(network.structure)
        self.stock.put(0, network)
        self.profiles = [Settings(network.structure, {}, {})]
        self.rules = rules_for(self.profiles)

    def settings_of(self, copy: int) -> Settings:
        return self.profiles[int(self.stock.heads["profile"][copy])]

    def configure_all(self, changes: Mapping[str, Any]) -> None:
        before, after = self.profiles, [profile.changed(changes) for profile in self.profiles]
        self.settle(range(self.stock.count))
        resizes = [list(self._resizes(settings, changes, 0)) for settings in after]
        groups = self._groups()
        self.use(after)
        for copies, old, resize in zip(groups, before, resizes, strict=True):
            self._conform(copies, old, resize)

    def plan_for_one(self, copy: int, changes: Mapping[str, Any]) -> tuple[Settings, list[Resize]]:
        """Checks changes for one copy, which `configure_one` then makes."""
        for name in changes.keys() & MODEL_NAMES:
            raise InvalidSetting(f"{name} holds for the whole model; set it without a key")
        settings = self.settings_of(copy).changed(changes)
        if len(self.profiles) >= MOST_PROFILES and self._number(settings) is None:
            raise TooLarge(f"keys can have at most {MOST_PROFILES:,} different sets of settings")
        self.settle([copy])
        return settings, list(self._resizes(settings, changes, copy))

    def configure_one(self, copy: int, settings: Settings, resizes: list[Resize]) -> None:
        before, number = self.settings_of(copy), self._number(settings)
        profiles = [*self.profiles, settings]
        self.stock.heads["profile"][copy] = len(self.profiles) if number is None else number
        kept, self.stock.heads["profile"] = np.unique(
            self.stock.heads["profile"], return_inverse=True
        )
        self.use([profiles[number] for number in kept])
        self._conform(np.array([copy]), before, resizes)

    def replace_settings(self, given: Mapping[str, Any]) -> None:
        settings = Settings(self.structure, {}, given)
        self.settle(range(self.stock.count))
        before, groups = self.profiles, self._groups()
        self.stock.heads["profile"] = 0
        self.use([settings])
        for copies, old in zip(groups, before, strict=True):
            self._conform(copies, old, [])

    def use(self, profiles: list[Settings]) -> None:
        """Takes these profiles as they are, and leaves the tables alone."""
        self.profiles, self.rules = profiles, rules_for(profiles)
        self.stock.hold_memories(bool(self.rules.options[0]["any_auto"]))

    def put(self, copy: int, network: Network) -> None:
        self.stock.put(copy, network)
        self._conform(np.array([copy]), None, [])

    def take(self, copies: list[int], other: "Population", originals: list[int]) -> None:
        """Takes what other copies have learned, and keeps the settings."""
        other.settle(originals)
        groups: dict[tuple[Settings, Settings], list[int]] = {}
        for copy, original in zip(copies, originals, strict=True):
            self.stock.take(copy, other.stock, original)
            groups.setdefault((other.settings_of(original), self.settings_of(copy)), []).append(
                copy
            )
        for (before, _), group in groups.items():
            self._conform(np.array(group), before, [])

    def settle(self, copies: range | list[int]) -> None:
        """Brings the counts and probabilities of tables in the mode `auto` up to date."""
        if self.rules.options[0]["any_auto"]:
            desk = self.engine.borrow()
            for copy in copies:
                mix_all(desk.work, self.rules, self.stock.copies, copy)
            self.engine.give_back(desk)

    def check_fits(self, network: Network) -> None:
        ours, theirs = self.structure, network.structure
        if any(getattr(ours, n) != getattr(theirs, n) for n in ("variables", "parents", "shapes")):
            raise InvalidNetwork(
                f"{network.name} has other variables, states or arcs than the learner's network"
            )

    def _groups(self) -> list[Ints]:
        numbers = self.stock.heads["profile"]
        return [np.flatnonzero(numbers == number) for number in range(len(self.profiles))]

    def _number(self, settings: Settings) -> int | None:
        return next((n for n, other in enumerate(self.profiles) if other == settings), None)

    def _resizes(self, after: Settings, changes: Mapping[str, Any], copy: int) -> Iterator[Resize]:
        """The sample sizes that `changes` set. Intervals go by the entries of `copy`."""
        structure = self.structure
        named = {
            structure.index(n): own or {} for n, own in (changes.get("variables") or {}).items()
        }
        overriding = {structure.index(n) for n, own in after.own.items() if "ess" in own}
        for variable in range(len(structure)) if changes.get("ess") else named:
            own = named.get(variable, {})
            if own.get("ess") or (changes.get("ess") and variable not in overriding):
                yield Resize(variable, (), np.array(after.tables[variable].ess))
                items = after.rows.get(variable, [])
            else:
                items = [checked_rows(structure, variable, item) for item in own.get("rows") or []]
            for rows in items:
                index = selection(structure, variable, rows)
                means = self.stock.table("probabilities", variable)[copy, *index]
                if (sizes := sizes_of(structure, variable, rows, means)) is not None:
                    yield Resize(variable, index, sizes)

    def _conform(self, copies: Ints, before: Settings | None, resizes: list[Resize]) -> None:
        """Makes copies that followed `before` fit the one profile that they follow now."""
        if not len(copies):
            return
        after, touched = self.settings_of(copies[0]), {resize.variable for resize in resizes}
        for resize in resizes:
            self.stock.resize(copies, *resize)
        frozen = compiled(after)[1] if self.rules.options[0]["any_auto"] else None
        for variable, table in enumerate(after.tables):
            lift = table.lift(self.structure.shapes[variable][-1])
            if lift and self.stock.lift_zeros(copies, variable, lift):
                touched.add(variable)
            if (
                frozen is not None
                and table.mode == "auto"
                and (
                    variable in touched
                    or before is None
                    or before.tables[variable].mode != "auto"
                    or before.rows.get(variable, []) != after.rows.get(variable, [])
                )
            ):
                self.stock.start_auto(copies, variable, frozen)
