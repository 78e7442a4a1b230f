"""Reading data frames by their methods, so that no library of them has to be imported."""

from contextlib import suppress
from typing import Any

import numpy as np

from ebbnet.arrays import Ints


def frame_columns(cases: object) -> list[str] | None:
    """The names of a frame's columns; None for what is not a frame."""
    columns = getattr(cases, "column_names", getattr(cases, "columns", None))
    return None if columns is None else list(columns)


def distinct_values(column: Any) -> tuple[list[object], Ints]:
    """A column's values, and each cell's place among them: -1 if it is null."""
    if hasattr(column, "factorize"):  # pandas
        with suppress(TypeError):  # a likelihood cannot be hashed
            places, values = column.factorize()
            return values.tolist(), places
        return column.tolist(), np.where(column.isna(), -1, np.arange(len(column)))
    cells = column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
    with suppress(TypeError):
        found = {value: at for at, value in enumerate(dict.fromkeys(cells).keys() - {None})}
        return list(found), np.fromiter(map((found | {None: -1}).get, cells), np.int64, len(cells))
    return cells, np.arange(len(cells))
