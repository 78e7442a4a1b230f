"""MQTT's topic filters. On Kafka, where there are no wildcards, a filter is one topic's name."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import zip_longest
from typing import Any

# Not `paho.mqtt.client`, which is slow to import: every command that reads settings comes here.
from paho.mqtt.matcher import MQTTMatcher


def matches(filters: Sequence[str], topic: str) -> bool:
    if topic in filters:
        return True
    tree: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
    for name in filters:
        tree[name] = True
    return any(tree.iter_match(topic))


def matcher(filters: Sequence[str]) -> Callable[[str], bool]:
    """`matches` for a stream, in which the same topics come again and again."""
    return lru_cache(1 << 16)(partial(matches, filters))


def disjoint(filters: Sequence[str]) -> list[str]:
    """Filters that take in all that these do, and perhaps more, but no topic twice.

    A broker may deliver a message once for each filter that it matches. So `a/+/c` and `a/b/+`
    become `a/+/+`.
    """
    kept: list[str] = []
    for name in filters:
        for other in kept:
            if wider := _merged(name, other):
                kept.remove(other)
                kept = disjoint([*kept, wider])
                break
        else:
            kept.append(name)
    return kept


def _merged(one: str, other: str) -> str | None:
    """None if no topic matches both."""
    if one.startswith("$") != other.startswith("$"):  # no wildcard stands for such a first level
        return None
    levels: list[str] = []
    for pair in zip_longest(one.split("/"), other.split("/")):
        if "#" in pair:
            return "/".join([*levels, "#"])
        if None in pair or (pair[0] != pair[1] and "+" not in pair):
            return None
        levels.append("+" if "+" in pair else pair[0])
    return "/".join(levels)
