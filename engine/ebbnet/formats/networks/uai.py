"""The format of the UAI competitions. It has no names, so variables and states go by number."""

from collections.abc import Iterator

from ebbnet.formats.networks.draft import Draft
from ebbnet.formats.networks.scanner import fault, floats, unsupported
from ebbnet.formats.networks.variable import Variable, doubtful_order, numbered_states
from ebbnet.model.names import quote


class _Words:
    """The file's words. `line` is that of the last one taken, and `remark` is its comment."""

    def __init__(self, contents: bytes) -> None:
        self._lines: Iterator[str] = iter(contents.decode("utf-8-sig", "replace").splitlines())
        self._words: list[str] = []
        self._at = self.line = 0
        self.remark = ""

    def done(self) -> bool:
        while self._at == len(self._words):
            text = next(self._lines, None)
            if text is None:
                return True
            text, _, self.remark = text.partition("#")
            self._words, self._at, self.line = text.split(), 0, self.line + 1
        return False

    def take(self, count: int) -> list[str]:
        taken: list[str] = []
        while len(taken) < count:
            if self.done():
                raise fault(self.line, "the file ends before its last table does; is it cut short?")
            words = self._words[self._at : self._at + count - len(taken)]
            self._at += len(words)
            taken += words
        return taken

    def count(self) -> int:
        (word,) = self.take(1)
        if not (word.isascii() and word.isdigit() and len(word) < 16):
            raise fault(self.line, f"expected a whole number, found {quote(word)}")
        return int(word)


def read(contents: bytes, draft: Draft) -> None:
    words = _Words(contents)
    if words.take(1)[0].upper() != "BAYES":
        raise unsupported(words.line, "this is a MARKOV network", "save a BAYES one")
    for number in range(words.count()):
        states = numbered_states(words.count(), words.line)
        draft.declare(Variable(str(number), words.line, states))
    families = [_family(words, draft) for _ in range(words.count())]
    for variable in families:
        size, line = words.count(), words.line
        draft.fill(variable, floats(words.take(size), line), line)
    if not words.done():
        raise fault(words.line, "there is more after the last table; check the count of tables")
    draft.require_tables()


def _family(words: _Words, draft: Draft) -> Variable:
    scope = [str(words.count()) for _ in range(words.count())]
    if not scope or draft.find(scope[-1], words.line).table_line is not None:
        raise fault(
            words.line,
            "each scope must end with a child of its own, and this one does not; "
            "a file that puts the child first, as aGrUM's may, must be saved as BIF instead",
        )
    if len(scope) > 2 and len(words.remark.split()) == 1:  # aGrUM names each scope's child thus
        raise doubtful_order(words.line)
    return draft.family(scope[-1], scope[:-1], words.line)
