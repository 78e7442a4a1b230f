"""The methods that a query can name. Each yields estimates, the better ones later."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from ebbnet.anytime.abstract_iter import Variations, abstract_iter
from ebbnet.anytime.abstraction import abstraction
from ebbnet.anytime.attempt import BRIEF_NS, Attempt, Estimate
from ebbnet.anytime.auto import auto
from ebbnet.anytime.join_graph import join_graph
from ebbnet.anytime.levels import climb_levels
from ebbnet.anytime.sampling import sampling
from ebbnet.errors import InvalidSetting, TooLarge
from ebbnet.inference.planning import MOST_MEMORY
from ebbnet.model.names import quote

Method: TypeAlias = Callable[[Attempt], Iterator[Estimate]]

# The estimate of the time may be this many times too high, so up to that exact is still tried.
DOUBT = 2.0


def exact(attempt: Attempt) -> Iterator[Estimate]:
    desk = attempt.desk
    needed = desk.run_ns()
    if needed == math.inf:
        size = f"{desk.memory / 2**27:,.1f} GiB" if desk.memory < 2**50 else "far more"
        raise TooLarge(
            f"exact inference may use {MOST_MEMORY / 2**27:g} GiB and this query needs {size}; "
            "give a deadline and the method auto, or fewer targets"
        )
    fits = needed < max(DOUBT * attempt.left(), BRIEF_NS)
    if not (fits and (estimate := attempt.propagate(attempt.deadline))):
        raise TooLarge(
            f"exact inference would take about {needed / 1e6:.3g} ms and miss the deadline; "
            "allow more time, or use the method auto"
        )
    yield estimate


def levels(attempt: Attempt) -> Iterator[Estimate]:
    """The coarser networks alone, and then the fine one if it fits."""
    yield from climb_levels(attempt)
    if attempt.desk.run_ns() < max(attempt.left(), BRIEF_NS):
        yield from filter(None, [attempt.propagate(attempt.deadline)])


METHODS: dict[str, Method] = {
    "auto": auto,
    "exact": exact,
    "abstraction": abstraction,
    "abstract-iter": partial(abstract_iter, variations=Variations()),
    "join-graph": join_graph,
    "levels": levels,
    "sampling": sampling,
}


def find_method(name: str, joint: bool) -> Method:
    base, _, variations = str(name).partition(":")
    if base not in METHODS or (variations and base != "abstract-iter"):
        raise InvalidSetting(f"there is no method {quote(name)}; there are {', '.join(METHODS)}")
    if joint and base.startswith("abstract"):
        raise InvalidSetting(f"{base} gives no joint posterior; use the method auto")
    if variations:
        return partial(abstract_iter, variations=Variations.parse(variations))
    return METHODS[base]
