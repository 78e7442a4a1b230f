"""What a format has no place for, kept in one property named `ebbnet` that other tools ignore.

The property is `v:1` and further `key:value` fields, set apart by commas and percent-encoded so
that no tool's grammar is upset. Unknown keys are passed over. A true name is stored beside the
spelling that stands for it, so it lapses when someone renames that in the file.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, unquote

from ebbnet.formats.networks.scanner import fault, floats

PROPERTY = "ebbnet"
VERSION = "v:1"
NUMBERS = ("edges", "values", "experience", "place")


@dataclass
class Extras:
    name: dict[str, str] = field(default_factory=dict)
    state: dict[str, str] = field(default_factory=dict)
    edges: Sequence[float] | None = None
    values: Sequence[float] | None = None
    experience: Sequence[float] | None = None
    place: Sequence[float] = ()  # among the variables, where the format needed another order

    def true_name(self, written: str) -> str:
        return self.name.get(written, written)

    def true_state(self, written: str) -> str:
        return self.state.get(written, written)

    @classmethod
    def parse(cls, text: str, line: int) -> Self:
        version, *fields = text.split(",")
        if version != VERSION:
            raise fault(line, f"the {PROPERTY} property is not of {VERSION}; upgrade ebbnet")
        extras = cls()
        for key, _, value in (text.partition(":") for text in fields):
            if key in ("name", "state"):
                written, _, true = value.partition(":")
                getattr(extras, key)[unquote(written)] = unquote(true)
            elif key in NUMBERS:
                setattr(extras, key, floats(value.split(":"), line).tolist())
        return extras

    def __str__(self) -> str:
        """Empty when there is nothing to keep."""
        fields = [
            f"{key}:{quote(written, safe='')}:{quote(true, safe='')}"
            for key, names in (("name", self.name), ("state", self.state))
            for written, true in names.items()
            if written != true
        ]
        fields += [
            ":".join((key, *map(repr, getattr(self, key)))) for key in NUMBERS if getattr(self, key)
        ]
        return ",".join((VERSION, *fields)) if fields else ""
