"""JSON Lines, and JSON files that hold one list of cases."""

import re
from collections.abc import Iterator

import msgspec

from ebbnet.errors import InvalidCase
from ebbnet.formats.cases.batches import Records
from ebbnet.formats.cases.header import OPENING_LINES
from ebbnet.formats.cases.source import BLOCK_BYTES, Source, not_text

BATCH_CASES = 10_000
REMARK = re.compile(rb"\s*+(?://|#|```)[^\n]*+\n")
OBJECT = re.compile(rb'(?:%b)*+\s*\{\s*(["}]|$)' % REMARK.pattern)
LIST = re.compile(rb"\s*\[\s*(\{|\]|$)")
SPREAD_OBJECT = re.compile(rb"\s*\{[ \t]*[\r\n]")


def is_json(source: Source) -> bool:
    opening = source.opening(lines=1, size=BLOCK_BYTES)
    if REMARK.match(opening):
        opening = source.opening(OPENING_LINES)
    return bool(OBJECT.match(opening) or LIST.match(opening))


def read_records(source: Source) -> Iterator[Records]:
    if SPREAD_OBJECT.match(source.pending):
        raise InvalidCase("the first case is spread over lines; put one on each, as `jq -c` does")
    # Lists on several lines are batches. One list, however it is laid out, is a document.
    batches = re.match(rb"\s*\[[^\r\n]*\][ \t]*[\r\n]\s*[\[{]", source.pending)
    return _document(source) if LIST.match(source.pending) and not batches else _lines(source)


def _lines(source: Source) -> Iterator[Records]:
    first = 1
    while True:
        texts = source.pending.splitlines(keepends=True)
        whole = source.ended or source.pending.endswith(b"\n")
        source.pending = texts.pop() if texts and not whole else b""
        lines = [line for line, text in enumerate(texts, first) if not text.isspace()]
        if lines:
            yield _checked(Records([texts[line - first] for line in lines], lines))
        first += len(texts)
        if source.ended:
            return
        source.more(first)


def _document(source: Source) -> Iterator[Records]:
    text = source.rest()
    try:
        cases = msgspec.json.decode(text, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidCase(f"this is not a JSON list of cases ({error}); mend it") from None
    at, line = 0, 1
    for start in range(0, len(cases), BATCH_CASES):
        records = Records(list(map(bytes, cases[start : start + BATCH_CASES])), [])
        for payload in records.payloads:
            found = text.index(payload, at)
            line += text.count(b"\n", at, found)
            records.lines.append(line)
            at, line = found + len(payload), line + payload.count(b"\n")
        yield _checked(records)


def _checked(records: Records) -> Records:
    """The wrong encoding spoils a whole file, so it is an error rather than a few rejects."""
    for payload, line in zip(records.payloads, records.lines, strict=True):
        if not payload.isascii():
            try:
                payload.decode()
            except UnicodeDecodeError:
                raise not_text(f"line {line}") from None
    return records
