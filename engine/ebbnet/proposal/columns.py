"""Choosing a variable's states from the values that a field has had so far."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from unicodedata import normalize

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.formats.networks.intervals import interval_labels, number_label
from ebbnet.model.findings import BOOLEAN_STATES, OTHER, as_number
from ebbnet.model.names import fold, quote
from ebbnet.model.node import Node
from ebbnet.model.vocabulary import MISSING_WORDS

MOST_CATEGORIES = 50
# Whole numbers are codes, not amounts, when they are as few as the hours of a day and recur.
MOST_CODES = 24
# A field is numeric when this share of its values is; the others will be rejected.
NUMERIC_SHARE = 0.9
# Fewer different values than this say nothing of whether a field only ever rises, or never repeats.
ENOUGH_VALUES = 25
GAPS = frozenset(map(fold, ("", *MISSING_WORDS)))
DRESSED_NUMBER = re.compile(r"[$€£]? ?[-+]?\d[\d.,' ]* ?[^\d\s]{0,8}")


class Unusable(Exception):
    """A field that would make no useful variable, and why."""


class Column:
    def __init__(self, name: str, texts: Sequence[str]) -> None:
        self.name = name
        self.doubt = ""
        self._texts = texts
        self._uses = Counter(texts)
        self._given = Counter({t: n for t, n in self._uses.items() if fold(t) not in GAPS})

    def node(self, bins: int, is_target: bool) -> Node:
        given = self._given
        if not given:
            raise Unusable("it has no values")
        numbers = {text: n for text in given if math.isfinite(n := as_number(text))}
        if sum(map(given.__getitem__, numbers)) < NUMERIC_SHARE * given.total():
            return self._categorical(is_target)
        values = np.array([numbers[text] for text in self._texts if text in numbers])
        distinct = np.unique(values)
        if _are_codes(distinct, len(values)) or (is_target and len(distinct) == 1):
            others = sorted(given.keys() - numbers.keys())[:MOST_CATEGORIES]
            return _with_room(self.name, [*map(number_label, distinct), *_spellings(given, others)])
        if not is_target and len(distinct) >= ENOUGH_VALUES and _only_rises(values):
            raise Unusable("it only rises, like a counter or a time")
        if odd := next((text for text in given if text not in numbers), None):
            self.doubt = f"it holds numbers, so cases with values like {quote(odd)} are rejected"
        edges = bin_edges(values, bins)
        return Node(self.name, interval_labels(edges), edges=edges)

    def _categorical(self, is_target: bool) -> Node:
        # Among words, "none" is more often an answer than a gap.
        given = self._given + Counter({t: n for t, n in self._uses.items() if fold(t) == "none"})
        states = _spellings(given, [text for text, _ in given.most_common()])
        if len(states) >= ENOUGH_VALUES // 2 and all(map(DRESSED_NUMBER.fullmatch, self._given)):
            self.doubt = f"if values like {quote(states[0])} are amounts, write them as 1234.5"
        if len(states) >= ENOUGH_VALUES and not is_target:
            runs = sum(1 for _ in groupby(filter(given.__contains__, self._texts)))
            if runs == len(given):
                raise Unusable("no value comes back, like an identifier or a date")
        kept = set(map(fold, states[:MOST_CATEGORIES]))
        if sum(n for text, n in given.items() if fold(text) in kept) < given.total() / 2:
            raise Unusable(f"it has {len(states):,} different values, and none is common")
        return _with_room(self.name, sorted(states[:MOST_CATEGORIES]))


def bin_edges(values: Floats, bins: int) -> list[float]:
    """Round numbers that part the values about equally, with the outer bins open.

    A value that fills a bin alone gets one of no width. So a field that has been constant still
    tells "less" and "more" from "as before".
    """
    ordered = np.sort(values)
    distinct, uses = np.unique(ordered, return_counts=True)
    heavy = distinct[uses > max(len(values) / bins, len(values) / 4)]
    rest = ordered[~np.isin(ordered, heavy)]
    count = round(bins * len(rest) / len(values))
    cuts = set()
    for quantile in range(1, count):
        # Any number between the neighbours a tenth of a bin away parts the values as well.
        low, middle, high = (rest[int((quantile + d) / count * len(rest))] for d in (-0.1, 0, 0.1))
        below = distinct[max(int(np.searchsorted(distinct, low)) - 1, 0)]
        cuts.add(_roundest(float(below), float(middle), float(high)))
    inner = [cut for cut in cuts if cut > distinct[0] and cut not in heavy] + 2 * heavy.tolist()
    return [-math.inf, *sorted(inner or [float(distinct[-1])]), math.inf]


def _roundest(low: float, number: float, high: float) -> float:
    near = (number, (low + high) / 2)
    rounded = (float(f"{n:.{digits}g}") for digits in range(1, 17) for n in near)
    return next((candidate for candidate in rounded if low < candidate <= high), number)


def _are_codes(distinct: Floats, count: int) -> bool:
    few = 2 <= len(distinct) <= min(MOST_CODES, max(count / 4, 2))
    # Amounts that happen to be few, such as a price list, have gaps in which new ones will fall.
    adjacent = len(distinct) == 2 or all(high - low <= 2 for low, high in pairwise(distinct))
    return few and adjacent and bool((distinct == distinct.round()).all())


def _only_rises(values: Floats) -> bool:
    """A clock may be set back now and then. The hour of the day starts over."""
    steps = np.diff(values)
    seldom_falls = (steps < 0).sum() <= 0.02 * (steps > 0).sum()
    ranks = np.argsort(np.argsort(values, kind="stable"))
    return bool(seldom_falls and np.corrcoef(ranks, np.arange(len(values)))[0, 1] > 0.9)


def _spellings(uses: Counter[str], texts: list[str]) -> list[str]:
    """One of each group of texts that differ only in case: the most used."""
    chosen: dict[str, str] = {}
    for text in sorted(texts, key=lambda text: (-uses[text], text)):
        chosen.setdefault(fold(text), normalize("NFC", text.strip()))
    return list(chosen.values())


def _with_room(name: str, states: list[str]) -> Node:
    """A field that says yes or no will say nothing else. Any other may."""
    folded = sorted(map(fold, states))
    closed = OTHER in states or any(folded == sorted(pair) for pair in BOOLEAN_STATES[:-1])
    return Node(name, states if closed else [*states, OTHER])
