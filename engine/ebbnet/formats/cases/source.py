"""A file or a pipe as UTF-8 bytes, a block at a time."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from typing import IO, cast

from ebbnet.errors import InvalidCase, InvalidSetting, TooLarge
from ebbnet.formats.files import unzipped

BLOCK_BYTES = 1 << 21
MAX_LINE_BYTES = 16 << 20
MAX_DOCUMENT_BYTES = 256 << 20


def not_text(where: str, encoding: str = "UTF-8") -> InvalidCase:
    return InvalidCase(
        f"{where} is not {encoding} text; save it as CSV in UTF-8, "
        "or name its encoding (--encoding cp1252, --encoding utf-16)"
    )


class Source:
    """`pending` holds what has been read and not yet used. Readers trim it and ask for more."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._file = cast(io.BufferedReader, file)
        self.size = None
        if file.seekable():
            start = file.tell()
            self.size = file.seek(0, io.SEEK_END)
            file.seek(start)
        self.position = 0
        self.pending = b""
        self.ended = False
        try:
            "".encode(encoding)
            utf8 = codecs.lookup(encoding).name.startswith("utf-8")
        except LookupError:
            raise InvalidSetting(f"there is no encoding {encoding!r}; try cp1252") from None
        self._encoding = encoding
        self._blocks = self._read() if utf8 else self._recode()

    def opening(self, lines: int, size: float = math.inf) -> bytes:
        """The start of the text: at least `lines` lines or `size` bytes, if there are as many."""
        enough = re.compile(rb"\s*+(?:[^\r\n]*+(?:\r?\n|\r(?=[^\n]))){%d}" % lines)
        while not self.ended and len(self.pending) < size and not enough.match(self.pending):
            self.more(line=1)
            self.pending = self.pending.removeprefix(codecs.BOM_UTF8)
        return self.pending

    def more(self, line: int) -> None:
        """Add a block to `pending`, which starts on `line`."""
        if len(self.pending) > MAX_LINE_BYTES:
            raise TooLarge(
                f"line {line}: a case runs on for more than {MAX_LINE_BYTES >> 20} MiB; "
                "put one case on each line, and close any open quote"
            )
        block = next(self._blocks, None)
        self.ended = block is None
        self.pending += block or b""

    def rest(self) -> bytes:
        """All that has not been used, for a JSON list, which cannot be read in parts."""
        text = bytearray(self.pending)
        for block in self._blocks:
            text += block
            if len(text) > MAX_DOCUMENT_BYTES:
                raise TooLarge(
                    f"the list holds more than {MAX_DOCUMENT_BYTES >> 20} MiB; "
                    "write it as JSON Lines, which has no such limit"
                )
        return bytes(text)

    def _read(self) -> Iterator[bytes]:
        stream = unzipped(self._file)
        # A pipe gives what it has, so that a slow producer's cases are not held back.
        read = stream.read1 if self.size is None else stream.read
        while block := read(BLOCK_BYTES):
            self.position = self.position + len(block) if self.size is None else self._file.tell()
            yield block

    def _recode(self) -> Iterator[bytes]:
        try:
            yield from map(str.encode, codecs.iterdecode(self._read(), self._encoding))
        except UnicodeError:
            raise not_text("the file", self._encoding) from None
