"""A daemon's replies, as values or as exceptions."""

from typing import Any

from ebbnet.errors import EbbnetError, ImpossibleEvidence, TooLarge, UnknownState, UnknownVariable
from ebbnetd.protocol.replies import Overloaded, UnknownVersion

_ERRORS = {
    kind.code: kind
    for kind in (
        *(UnknownVariable, UnknownState, ImpossibleEvidence, TooLarge),
        *(Overloaded, UnknownVersion),
    )
}
_ALIKE = ("id", "op", "model", "keyed", "variables", "settings")
_COUNTS = ("cases", "learned", "duplicate", "rejected", "waiting", "keys")


class NoReply(EbbnetError, TimeoutError):
    """The daemon did not answer. What was asked may or may not have been done."""

    code = "no_reply"


class Refused(EbbnetError):
    """An error reply whose code has no class of its own."""

    def __init__(self, message: str, code: str = "bad_request") -> None:
        super().__init__(message)
        self.code = code


class Reply(dict[str, Any]):
    """A message from the daemon. Its fields can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no field {name!r}; there are {', '.join(self)}") from None

    def checked(self) -> "Reply":
        """Raises an error reply as the exception that the library would have raised."""
        if "error" not in self:
            return self
        code, message = self["error"]["code"], self["error"]["message"]
        raise _ERRORS[code](message) if code in _ERRORS else Refused(message, code)


def merged(shards: list[Reply]) -> Reply:
    """One reply from those of a fleet's shards. What is particular to each stays in `shards`."""
    first = shards[0]
    whole = Reply({name: first[name] for name in _ALIKE if name in first}, shards=shards)
    whole |= {name: sum(shard[name] for shard in shards) for name in _COUNTS if name in first}
    whole["version"] = max(shard.version for shard in shards)
    whole["paused"] = any(shard.paused for shard in shards)
    if "alarms" in first:
        whole["alarms"] = [alarm for shard in shards for alarm in shard.alarms]
    return whole
