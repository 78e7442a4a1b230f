"""Learning each case once, whether in the daemon or from a file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ebbnet.arrays import Flags, Floats
from ebbnetd.learning.recent_ids import DUPLICATE, RecentIds, digests_of
from ebbnetd.store.journal import CaseBatch


class Outcome(NamedTuple):
    """A flag of each kind for each case. A case with neither was learned."""

    duplicate: Flags
    impossible: Flags


def learn_once(batch: CaseBatch, ids: RecentIds, learn: Callable[[CaseBatch], Floats]) -> Outcome:
    """Passes the cases whose ids are new to `learn`, which returns their log scores.

    An impossible case is not learned, so its id may come again.
    """
    count = len(batch.ids)
    if not any(batch.ids):
        return Outcome(np.zeros(count, np.bool_), np.isneginf(learn(batch)))
    outcome = Outcome(np.zeros(count, np.bool_), np.zeros(count, np.bool_))
    digests, start = digests_of(batch.ids, batch.keys), 0
    while start < count:
        places = ids.admit(digests[start:])
        stop, fresh = start + len(places), places != DUPLICATE
        impossible = np.isneginf(learn(batch.part(start, stop).where(fresh)))
        outcome.duplicate[start:stop] = ~fresh
        if impossible.any():
            outcome.impossible[start:stop][fresh] = impossible
            ids.withdraw(places[fresh][impossible])
        start = stop
    return outcome
