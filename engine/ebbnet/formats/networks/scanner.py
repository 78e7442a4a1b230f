"""Reading the formats that are made of statements and braces.

Nothing here recurses, and a statement is taken whole, so that a table of a million numbers is one
step and no nesting can exhaust the stack.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.errors import InvalidNetwork
from ebbnet.model.names import quote

STRING = r'"(?:[^"\\]++|\\.)*+"'
# The lookbehind spares the addresses in unquoted properties. An unclosed comment runs to the end.
C_COMMENT = r"/(?<!:/)/[^\n]*|/\*.*?(?:\*/|\Z)"
ITEM = re.compile(rf'{STRING}|[^\s,()"]+', re.DOTALL)
ESCAPE = re.compile(r"\\(\n\s*|.)")
ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}
SPACE = re.compile(r"\s*")
WORD = re.compile(r"([\w.\-\udc80-\udcff]+)\s*")
PUNCTUATION = str.maketrans("(),", "   ")


class Attribute(NamedTuple):
    """What follows `name =`, still as text."""

    text: str
    line: int


Attributes: TypeAlias = dict[str, Attribute]


def fault(line: int, problem: str) -> InvalidNetwork:
    return InvalidNetwork(f"line {line}: {problem}")


def unsupported(line: int, feature: str, remedy: str) -> InvalidNetwork:
    return fault(line, f"{feature}, which ebbnet does not support; {remedy}")


class Scanner:
    """A place in a text, from which comments have been taken out."""

    def __init__(self, contents: bytes, comment: str = C_COMMENT) -> None:
        # Stray bytes do no harm in descriptions. `Draft` refuses them in names.
        text = contents.decode("utf-8-sig", "surrogateescape")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if re.search(comment, text, re.DOTALL):
            text = re.sub(rf'"(?:[^"\\]++|\\.)*+"?|{comment}', _uncomment, text, flags=re.DOTALL)
        self._text = text
        self._at = self._counted = 0
        self._line = 1
        self._advance(0)

    @property
    def line(self) -> int:
        """The line of what comes next."""
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    @property
    def done(self) -> bool:
        return self._at == len(self._text)

    def sees(self, symbol: str) -> bool:
        return self._text.startswith(symbol, self._at)

    def take(self, symbol: str) -> bool:
        seen = self._text.startswith(symbol, self._at)
        if seen:
            self._advance(self._at + len(symbol))
        return seen

    def expect(self, symbol: str) -> None:
        if not self.take(symbol):
            raise self.unexpected(repr(symbol))

    def word(self) -> str:
        match = WORD.match(self._text, self._at)
        if not match:
            raise self.unexpected("a name")
        self._at = match.end()
        return match[1]

    def name(self) -> str:
        """A word, or a string without its quotes."""
        match = ITEM.match(self._text, self._at)
        if not match or not self.sees('"'):
            return self.word()
        self._advance(match.end())
        return unquote(match[0])

    def until(self, stops: str) -> str:
        """The text before the next of the characters `stops` that is outside a string."""
        match = _run_before(stops).match(self._text, self._at)
        assert match
        if self._text.startswith('"', match.end()):
            self._at = match.end()
            raise fault(self.line, 'a string starts here and never ends; close it with "')
        self._at = match.end()
        return match[0].rstrip()

    def statement(self) -> str:
        """The text before the next semicolon, which is passed."""
        text = self.until(";{}")
        self.expect(";")
        return text

    def block(self) -> Iterator[int]:
        """Pass a pair of braces. Yields the line of each statement, for the caller to read."""
        self.expect("{")
        while not self.take("}"):
            if self.done:
                raise self.unexpected("'}'")
            if not self.take(";"):
                yield self.line

    def body(self) -> tuple[str, int]:
        """The text between a pair of braces that holds no others, and its first line."""
        self.expect("{")
        line, text = self.line, self.until("{}")
        self.expect("}")
        return text, line

    def skip_block(self) -> None:
        self.expect("{")
        depth = 1
        while depth:
            self.until("{}")
            if self.take("{"):
                depth += 1
            else:
                self.expect("}")
                depth -= 1

    def unexpected(self, wanted: str) -> InvalidNetwork:
        if self.done:
            return fault(self.line, f"the file ends where {wanted} should come; is it cut short?")
        found = self._text[self._at : self._at + 30].partition("\n")[0]
        return fault(self.line, f"expected {wanted}, found {quote(found)}")

    def _advance(self, to: int) -> None:
        space = SPACE.match(self._text, to)
        assert space
        self._at = space.end()


def items(text: str) -> list[str]:
    """The words and strings of a list, however it is bracketed."""
    return list(map(unquote, ITEM.findall(text)))


def unquote(text: str) -> str:
    if len(text) < 2 or text[0] != '"' or text[-1] != '"':
        return text
    return ESCAPE.sub(lambda m: "" if m[1][0] == "\n" else ESCAPES.get(m[1], m[0]), text[1:-1])


def numbers(text: str, line: int) -> Floats:
    """The numbers of a list, however it is bracketed."""
    return floats(text.translate(PUNCTUATION).split(), line)


def floats(words: Sequence[str], line: int) -> Floats:
    remaining = iter(words)
    try:
        return np.fromiter(map(float, remaining), np.float64, len(words))
    except ValueError:
        word = words[-1 - sum(1 for _ in remaining)]
        raise fault(line, f"expected a number, found {quote(word)}") from None


def _uncomment(match: re.Match[str]) -> str:
    return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")


@cache
def _run_before(stops: str) -> re.Pattern[str]:
    return re.compile(rf'(?:[^"{re.escape(stops)}]++|{STRING})*+', re.DOTALL)
