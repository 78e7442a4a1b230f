"""Writing cases as CSV, TSV or JSON Lines."""

import csv
import io
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from ebbnet.arrays import Codes
from ebbnet.errors import InvalidSetting
from ebbnet.model.network import Network

SEPARATORS = {"csv": ",", "tsv": "\t"}
FORMATS = (*SEPARATORS, "jsonl", "ndjson")


def case_text(network: Network, batches: Iterable[Codes], format: str) -> Iterator[bytes]:
    """A case file in pieces, from arrays of state indices in which -1 is a missing value."""
    if format not in FORMATS:
        raise InvalidSetting(f"cases cannot be written as {format!r}; use {', '.join(FORMATS)}")
    nodes = network.structure.nodes
    if separator := SEPARATORS.get(format):
        yield _cells(network.variables, separator).encode() + b"\n"
        texts = [["", *(_cells([state], separator) for state in node.states)] for node in nodes]
        line = separator.join
    else:
        texts = [["", *(_field(node.name, state) for state in node.states)] for node in nodes]
        line = _object  # type: ignore[assignment]
    spellings = np.array([text for states in texts for text in states], object)
    firsts = np.cumsum([1, *map(len, texts)])[:-1]
    for codes in batches:
        yield "".join(f"{line(row)}\n" for row in spellings[codes + firsts].tolist()).encode()


def _cells(texts: Iterable[str], separator: str) -> str:
    """Text that a spreadsheet would run as a formula gets a space before it; we ignore spaces."""
    out = io.StringIO()
    guarded = (f" {text}" if _is_formula(text) else text for text in texts)
    csv.writer(out, delimiter=separator).writerow(guarded)
    return out.getvalue().removesuffix("\r\n")


def _is_formula(text: str) -> bool:
    return text[0] in "=+-@" and not text[1:].replace(".", "", 1).isdigit()


def _field(name: str, state: str) -> str:
    return msgspec.json.encode({name: state}).decode()[1:-1]


def _object(fields: list[str]) -> str:
    return "{" + ",".join(filter(None, fields)) + "}"
