"""A refused case, as the `rejects` topic shows it."""

from typing import Any

import msgspec

from ebbnet.errors import EbbnetError
from ebbnetd.protocol.encoding import JSON, UNREADABLE, decode
from ebbnetd.protocol.replies import Problem, Reject

LONGEST_EXCERPT = 32_000


def reject(model: str, error: EbbnetError, content: Any, key: str | None) -> Reject:
    """`content` is a case, or a payload. It is shown as it was sent unless it is long or broken."""
    if isinstance(content, bytes):
        try:
            content = decode(content[:LONGEST_EXCERPT])
        except EbbnetError:
            content = content[:LONGEST_EXCERPT].decode(errors="backslashreplace")
    try:
        shown: Any = JSON.encode(content)
    except UNREADABLE:  # MessagePack can hold what JSON cannot
        shown = JSON.encode(repr(content))
    if len(shown) > LONGEST_EXCERPT:
        text = content if isinstance(content, str) else shown.decode()
        shown = JSON.encode(text[:LONGEST_EXCERPT])
    case_id = content.get("_id") if isinstance(content, dict) else None
    named = str(case_id)[:LONGEST_EXCERPT] if isinstance(case_id, str | int) else None
    return Reject(model, Problem.of(error), msgspec.Raw(shown), named, key)
