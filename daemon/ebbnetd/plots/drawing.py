"""What the pictures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.errors import InvalidSetting
from ebbnet.formats.files import replacing

FORMATS = ("png", "svg", "pdf")
MOST_LINES = 10
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a state may be called $5
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


@contextmanager
def picture(path: Path) -> Iterator[Any]:
    """Axes to draw on, which are saved when the block ends."""
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise InvalidSetting(f"cannot tell the format of {path}; end it in .{', .'.join(FORMATS)}")
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ModuleNotFoundError:
        raise InvalidSetting("plots need matplotlib; pip install 'ebbnet[plot]'") from None
    with rc_context(STYLE):
        figure = Figure((8, 4.5), dpi=130, layout="constrained")
        yield figure.subplots()
        with replacing(path) as file:
            figure.savefig(file, format=format)


def likeliest(chances: Floats) -> list[int]:
    """As many states as a picture can tell apart, in their own order."""
    return sorted(np.argsort(-chances, kind="stable")[:MOST_LINES].tolist())


def legend(axes: Any, lines: Sequence[Any], labels: Sequence[str]) -> None:
    axes.legend(lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
