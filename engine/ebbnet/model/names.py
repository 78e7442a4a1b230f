"""Finding a variable or a state by the name that a user gave."""

from collections.abc import Iterable, Sequence
from unicodedata import normalize

MOST_LISTED = 12
LONGEST_QUOTE = 60


def fold(name: str) -> str:
    """What is left of a name without its case, its outer spaces and its choice of code points."""
    return (name if name.isascii() else normalize("NFKC", name)).strip().casefold()


def quote(value: object) -> str:
    """A user's value for an error message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "..."


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(names[:MOST_LISTED])
    more = len(names) - MOST_LISTED
    return f"{shown} and {more} more" if more > 0 else shown


class Names:
    """Positions by name: an exact name wins; otherwise case and outer spaces do not matter."""

    def __init__(self, names: Sequence[str], aliases: Iterable[tuple[str, int]] = ()) -> None:
        self.exact = dict(aliases) | {name: position for position, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}
        for name, position in self.exact.items():
            if self._folded.setdefault(folded := fold(name), position) != position:
                self._folded[folded] = None

    def find(self, name: str) -> int | None:
        position = self.exact.get(name)
        return self._folded.get(fold(name)) if position is None else position
