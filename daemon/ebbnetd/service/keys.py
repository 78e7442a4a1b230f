"""Which copy of a keyed model a message is for."""

from collections.abc import Callable, Iterable

from ebbnet.errors import EbbnetError, InvalidCase, TooLarge
from ebbnetd.protocol.cases import Decoded
from ebbnetd.protocol.limits import MAX_KEY_LENGTH
from ebbnetd.transports import Batch


class MissingKey(InvalidCase):
    code = "missing_key"


class KeyReader:
    """On Kafka the key is the record's. On MQTT it is what follows `prefix` in the topic."""

    def __init__(self, prefix: str | None, known: Iterable[str], most: int) -> None:
        self._prefix, self._most = prefix, most
        self.known = set(known)
        self.veto: Callable[[str], EbbnetError | None] = lambda _: None  # of a new key

    def read(self, batch: Batch) -> tuple[list[str], dict[int, EbbnetError]]:
        """Each message's key, and by their numbers the messages that must be refused."""
        if self._prefix is None:
            keys = [key.decode(errors="backslashreplace") if key else "" for key in batch.keys]
        else:
            keys = [topic[len(self._prefix) :] for topic in batch.topics]
        if self.known.issuperset(keys):
            return keys, {}
        new: set[str] = set()
        barred = {}
        for source, key in enumerate(keys):
            if key not in self.known and key not in new:
                if error := self._objection(key, len(self.known) + len(new)):
                    barred[source], keys[source] = error, key[:MAX_KEY_LENGTH]
                else:
                    new.add(key)
        return keys, barred

    def of_cases(self, keys: dict[int, str], decoded: Decoded) -> list[str]:
        """Each case's key. Only a key that has sent a valid case counts toward the limit."""
        if decoded.marks and any(mark.source for mark in decoded.marks):
            self.known.update(filter(None, map(keys.get, decoded.sources)))
            pairs = zip(decoded.sources, decoded.marks, strict=True)
            return [keys.get(source, mark.key) for source, mark in pairs]
        taken = list(map(keys.__getitem__, decoded.sources))
        self.known.update(taken)
        return taken

    def admit(self, key: str) -> None:
        """For a key that was read from a source's message."""
        if not key:
            raise MissingKey(
                "the model is keyed, and the message has no key; see the source's `key`"
            )
        if key not in self.known and (error := self._objection(key, len(self.known))):
            raise error
        self.known.add(key)

    def _objection(self, key: str, count: int) -> EbbnetError | None:
        if not key:
            how = "give the record a key" if self._prefix is None else f"send to {self._prefix}KEY"
            return MissingKey(f"the model is keyed, and the message has no key; {how}")
        if len(key) > MAX_KEY_LENGTH:
            return TooLarge(f"the key has more than {MAX_KEY_LENGTH} characters; shorten it")
        if count >= self._most:
            return TooLarge(f"the model already has {self._most:,} keys; raise limits.keys")
        return self.veto(key)
