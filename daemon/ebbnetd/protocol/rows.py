"""A decoder cut to the columns of the tables that are really arriving.

Told that a column holds a variable's states, msgspec hands out the same few strings for it again
and again, which need be neither made nor hashed.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from types import GenericAlias
from typing import Any

import msgspec

from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.protocol.encoding import UNREADABLE, Encoding, decoders_of
from ebbnetd.protocol.flat import Scalar, kind_of

# Fewer rows than this suggests would not pay for making a decoder.
LEAST_BYTES_A_COLUMN = 200

_ROWS = decoders_of(list[list[Scalar]])


def plain_rows(columns: list[str], rows: msgspec.Raw, encoding: Encoding) -> list[Any]:
    """Lists of scalars, or else raises `UNREADABLE`."""
    decoded: list[Any] = _ROWS[encoding](rows)
    return decoded


class RowReader:
    """Expects only its variable's states in a column, until that has held something else."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._exact = {node.name: tuple(node.states) for node in vocabulary.structure.nodes}

    def read(self, columns: list[str], rows: msgspec.Raw, encoding: Encoding) -> list[Any]:
        """As `plain_rows`, but the rows may be tuples."""
        if len(rows) < LEAST_BYTES_A_COLUMN * len(columns):
            return plain_rows(columns, rows, encoding)
        with suppress(*UNREADABLE):
            decoded: list[Any] = _decoder(tuple(map(self._exact.get, columns)), encoding)(rows)
            return decoded
        decoded = plain_rows(columns, rows, encoding)
        for name, column in zip(columns, zip(*decoded, strict=False), strict=False):
            if name in self._exact and not {None, *self._exact[name]}.issuperset(column):
                del self._exact[name]
        return decoded


@lru_cache(16)
def _decoder(states: Sequence[tuple[str, ...] | None], encoding: Encoding) -> Callable[[Any], Any]:
    row = GenericAlias(tuple, tuple(map(kind_of, states)))
    return decoders_of(GenericAlias(list, row))[encoding]
