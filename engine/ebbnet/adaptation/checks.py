"""Checks of the values that settings take."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ebbnet.errors import InvalidSetting
from ebbnet.model.names import quote

SMALLEST_ESS, LARGEST_ESS = 1e-9, 1e15


def known(settings: object, names: Sequence[str]) -> dict[str, Any]:
    """A copy of settings that have only these names, with numpy's numbers made plain."""
    if not isinstance(settings, Mapping):
        raise InvalidSetting(f"settings map names to values, unlike {quote(settings)}")
    for name in settings:
        if name not in names:
            raise InvalidSetting(f"there is no setting {quote(name)}; there are {', '.join(names)}")
    return {n: v.item() if isinstance(v, np.generic) else v for n, v in settings.items()}


def number(name: str, value: Any, least: float, most: float) -> float:
    is_number = isinstance(value, int | float | Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        raise InvalidSetting(
            f"{name} must be a number from {least:g} to {most:g}, not {quote(value)}"
        )
    return float(min(value, 1e300))


def listed(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise InvalidSetting(f"{name} must be a list, not {quote(value)}")
    return list(value)
