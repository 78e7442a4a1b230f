"""What numpy would do for a run of floats, were it within a kernel's reach."""

from ebbnet.arrays import Floats
from ebbnet.jit import vectorised


@vectorised
def total(values: Floats) -> float:
    result = 0.0
    for at in range(len(values)):
        result += values[at]
    return result


@vectorised
def fill(values: Floats, value: float) -> None:
    for at in range(len(values)):
        values[at] = value


@vectorised
def copy_scaled(target: Floats, source: Floats, scale: float) -> None:
    for at in range(len(target)):
        target[at] = source[at] * scale
