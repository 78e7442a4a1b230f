"""A decoder cut to the flat cases that are really arriving.

msgspec reads a message straight into a generated Struct, allocating no dict and no string, several
times faster than by name. What does not fit the Struct is read the general way, and widens it.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

import msgspec

from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.protocol.encoding import Encoding, decoders_of

Scalar: TypeAlias = str | int | float | bool | None

# msgspec finds a field by searching from the last one, which is slow for many, out of order.
MOST_FIELDS = 160
MOST_NEW_NAMES = 64
MARKING = ("_open", "_time", "_key")


class FlatLayout:
    """`fields` names the Struct's fields in order. An absent field that is not ours is UNSET."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        nodes = vocabulary.structure.nodes
        usable = nodes if len(nodes) <= MOST_FIELDS else ()
        self._exact = {node.name: tuple(node.states) for node in usable if _can_name(node.name)}
        self._loose = {"_id"}
        self._new_names = MOST_NEW_NAMES if usable else 0
        self._stale = True
        self.fields: list[str] = []
        self.decoders: dict[Encoding, Callable[[Any], msgspec.Struct]] = {}

    def widen(self, case: Mapping[str, object]) -> None:
        """Makes room, from the next `refresh`, for cases like this valid one."""
        for field, value in case.items():
            if field in self._loose or not isinstance(value, Scalar):
                continue
            if field in self._exact:
                if value is not None and value not in self._exact[field]:
                    self._loosen(field)
            elif self._new_names and _can_name(field) and (field in MARKING or field[:1] != "_"):
                self._new_names -= 1
                self._forget_spellings(self._vocabulary.variable(field))
                self._loosen(field)

    def refresh(self) -> None:
        if not self._stale:
            return
        self.fields = [*self._exact, *sorted(self._loose)]
        attributes = {f"f{position}": field for position, field in enumerate(self.fields)}
        struct = msgspec.defstruct(
            "Case",
            [(name, *self._type_and_default(field)) for name, field in attributes.items()],
            rename=attributes,
            forbid_unknown_fields=True,
            gc=False,
        )
        self.decoders = decoders_of(struct)
        self._stale = False

    def _type_and_default(self, field: str) -> tuple[Any, Any]:
        if field in self._exact:
            return Literal[(*self._exact[field], None)], None
        ours = field == "_id" or self._vocabulary.variable(field) is not None
        return Scalar, None if ours else msgspec.UNSET

    def _loosen(self, field: str) -> None:
        self._exact.pop(field, None)
        self._loose.add(field)
        self._stale = True

    def _forget_spellings(self, variable: int | None) -> None:
        """One field a variable, so that a case which names it twice takes the general way."""
        for field in [*self._exact, *self._loose]:
            if variable is not None and self._vocabulary.variable(field) == variable:
                self._exact.pop(field, None)
                self._loose.discard(field)


def _can_name(field: object) -> bool:
    return isinstance(field, str) and field.isprintable() and not {'"', "\\"} & set(field)
