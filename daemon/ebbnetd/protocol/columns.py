"""Coding many cases at once, a column at a time."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

import numpy as np

from ebbnet.arrays import Codes
from ebbnet.errors import InvalidCase
from ebbnet.model.cases import MISSING, SOFT
from ebbnet.model.vocabulary import Vocabulary

# Stands for a likelihood or a bad value: its case has to be read by itself.
DOUBTFUL = SOFT
MOST_REMEMBERED = 512


class ColumnCoder:
    """Remembers the code that the vocabulary gave each value, so that most cost one lookup."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        nodes = vocabulary.structure.nodes
        # Text and null, as one byte above MISSING. Other values go by type too, for True == 1.
        self._bytes: list[dict[Any, int]] = [{} for _ in nodes]
        self._codes: list[dict[tuple[type, Any], int]] = [{} for _ in nodes]

    def code(self, columns: Mapping[int, Sequence[Any]], count: int) -> Codes:
        """The codes of `count` cases, from the columns of some variables."""
        packed: list[bytes | bytearray] = [bytes(count)] * len(self._bytes)
        unpacked = {}
        for variable, column in columns.items():
            try:
                packed[variable] = _looked_up(self._bytes[variable], column)
            except (KeyError, TypeError):
                unpacked[variable] = self._code_each(variable, column)
        by_variable = np.frombuffer(b"".join(packed), np.uint8).reshape(len(packed), count)
        codes: Codes = np.add(by_variable.T, MISSING, dtype=np.int32, order="C")
        if unpacked:
            codes[:, list(unpacked)] = np.array(list(unpacked.values()), np.int32).T
        return codes

    def _code_each(self, variable: int, column: Sequence[Any]) -> list[int]:
        known = self._codes[variable]
        with suppress(KeyError, TypeError):
            return list(map(known.__getitem__, zip(map(type, column), column, strict=True)))
        return [self.code_one(variable, value) for value in column]

    def code_one(self, variable: int, value: object) -> int:
        if isinstance(value, dict | list):
            return DOUBTFUL
        known, typed = self._codes[variable], (type(value), value)
        if typed in known:
            return known[typed]
        try:
            code = self._vocabulary.code(variable, value, [])
        except InvalidCase:
            return DOUBTFUL
        if len(known) < MOST_REMEMBERED and value == value and len(str(value)) < 100:
            known[typed] = code
            if isinstance(value, str | None) and code - MISSING < 256:
                self._bytes[variable][value] = code - MISSING
        return code


def _looked_up(table: dict[Any, int], column: Sequence[Any]) -> bytearray:
    """`itemgetter` is quicker than `map`, but gives a tuple only for several keys."""
    return bytearray(
        itemgetter(*column)(table) if len(column) > 1 else map(table.__getitem__, column)
    )
