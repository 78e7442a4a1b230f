"""A decoder cut to the flat cases that are really arriving.

msgspec reads a message straight into a generated Struct, allocating no dict and no string, several
times faster than by name. What does not fit the Struct is read the general way, and widens it.
A network too wide for a Struct gets a dict with the same fields.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, TypeAlias

import msgspec

from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.protocol.encoding import Encoding, decoders_of

Scalar: TypeAlias = str | int | float | bool | None

# msgspec finds a field by searching from the last one, which is slow for many, out of order.
MOST_FIELDS = 160
MOST_NEW_NAMES = 64
MARKING = ("_open", "_time", "_key")

_DICT = decoders_of(dict[str, Scalar])


class FlatLayout:
    """`row` gives the values of what `decoders` return, in the order of `fields`.

    An absent field is None, or UNSET if it is not ours.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        nodes = vocabulary.structure.nodes
        self._wide = len(nodes) > MOST_FIELDS
        self._exact = {node.name: tuple(node.states) for node in nodes if _can_name(node.name)}
        self._loose = {"_id"}
        self._new_names = MOST_NEW_NAMES + len(nodes)  # each variable may be spelled otherwise
        self._stale = True
        self.fields: list[str] = []
        self.decoders: dict[Encoding, Callable[[Any], Any]] = {}
        self.row: Callable[[Any], Any] = dict.values if self._wide else msgspec.structs.astuple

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
        self.decoders = self._dict_decoders() if self._wide else decoders_of(self._struct())
        self._stale = False

    def _dict_decoders(self) -> dict[Encoding, Callable[[Any], Any]]:
        blank = {field: self._default(field) for field in self.fields}
        return {encoding: partial(_filled, blank, read) for encoding, read in _DICT.items()}

    def _struct(self) -> type[msgspec.Struct]:
        attributes = {f"f{position}": field for position, field in enumerate(self.fields)}
        return msgspec.defstruct(
            "Case",
            [
                (name, kind_of(self._exact.get(f)), self._default(f))
                for name, f in attributes.items()
            ],
            rename=attributes,
            forbid_unknown_fields=True,
            gc=False,
        )

    def _default(self, field: str) -> object:
        ours = field == "_id" or self._vocabulary.variable(field) is not None
        return None if ours else msgspec.UNSET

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


def kind_of(states: tuple[str, ...] | None) -> Any:
    """The type of a value that is null or one of these states, or with no states any scalar."""
    return Scalar if states is None else Literal[(*states, None)]


def _filled(blank: dict[str, Any], read: Callable[[Any], Any], payload: Any) -> Any:
    case = blank | read(payload)
    if len(case) > len(blank):
        raise msgspec.ValidationError("the case has a new field")
    return case


def _can_name(field: object) -> bool:
    return isinstance(field, str) and field.isprintable() and not {'"', "\\"} & set(field)
