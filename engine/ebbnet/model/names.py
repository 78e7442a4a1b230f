"""Finding a variable or a state by the name that a user gave."""

from collections import Counter
from collections.abc import Sequence

MOST_LISTED = 12
LONGEST_QUOTE = 60


def fold(name: str) -> str:
    return name.strip().casefold()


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

    def __init__(self, names: Sequence[str]) -> None:
        self.exact = {name: position for position, name in enumerate(names)}
        uses = Counter(map(fold, names))
        self._folded = {fold(name): at for name, at in self.exact.items() if uses[fold(name)] == 1}

    def find(self, name: str) -> int | None:
        position = self.exact.get(name)
        return self._folded.get(fold(name)) if position is None else position
