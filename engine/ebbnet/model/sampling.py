"""Drawing cases from a network, parents first."""

import numpy as np

from ebbnet.arrays import Codes, Floats
from ebbnet.errors import InvalidSetting
from ebbnet.model.cases import MISSING
from ebbnet.model.structure import Structure


def draw_cases(
    structure: Structure, probabilities: Floats, count: int, seed: int | None, missing: float
) -> Codes:
    if count < 0:
        raise InvalidSetting(f"cannot draw {count} cases; ask for 0 or more")
    if not 0 <= missing <= 1:
        raise InvalidSetting(f"missing is a share from 0 to 1, not {missing}")
    random = np.random.default_rng(seed)
    columns = np.zeros((len(structure), count), np.int32)
    for variable in structure.order:
        row = np.zeros(count, np.int64)
        for parent in structure.parents[variable]:
            row = row * structure.cardinalities[parent] + columns[parent]
        table = structure.table(probabilities, variable)
        ends = table.reshape(-1, table.shape[-1]).cumsum(axis=1)
        # Scaled by the row's own sum, so that rounding cannot land on a last state that is zero.
        draws = random.random(count) * ends[row, -1]
        for end in ends.T[:-1]:
            columns[variable] += draws >= end[row]
    if missing:
        for column in columns:
            column[random.random(count) < missing] = MISSING
    return np.ascontiguousarray(columns.T)
