"""The `_id` of a case."""

from collections.abc import Sequence
from typing import Any

from ebbnet.arrays import Flags
from ebbnet.errors import InvalidCase
from ebbnet.model.names import quote
from ebbnetd.protocol.limits import MAX_ID_LENGTH

NO_ID = ""


def read_id(value: object) -> str:
    """An `_id` as text, so that 17 and "17" are one case."""
    if value is None:
        return NO_ID
    text = value.hex() if isinstance(value, bytes) else str(value)
    if type(value) not in (str, int, float, bytes) or len(text) > MAX_ID_LENGTH:
        raise InvalidCase(
            f"_id is a number, or text of up to {MAX_ID_LENGTH} characters, unlike {quote(value)}"
        )
    return text if value == value else NO_ID  # NaN is how a data frame says "none"


def read_ids(column: Sequence[Any] | None, sure: Flags) -> list[str]:
    """The ids of a table's cases; a bad one clears its case's place in `sure`."""
    kinds = {type(None)} if column is None else set(map(type, column))
    if column is None or kinds == {type(None)}:
        return [NO_ID] * len(sure)
    if kinds == {str} and max(map(len, column)) <= MAX_ID_LENGTH:
        return list(column)
    ids = [NO_ID] * len(sure)
    for at, value in enumerate(column):
        try:
            ids[at] = read_id(value)
        except InvalidCase:
            sure[at] = False
    return ids
