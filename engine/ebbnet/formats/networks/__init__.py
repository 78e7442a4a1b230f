"""Network files. Each reader fills a `Draft`; each writer yields a file's lines."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path

from ebbnet.errors import InvalidNetwork, InvalidSetting, TooLarge
from ebbnet.formats.files import DAMAGED_GZIP, GZIP_ERRORS, FilePath, replacing, suffix, unzipped
from ebbnet.formats.networks import bif, dne, dsc, markup, net, uai, writers, xdsl, xmlbif
from ebbnet.formats.networks.draft import Draft
from ebbnet.model.names import quote
from ebbnet.model.network import Network

MAX_FILE_BYTES = 256 << 20

# Suffixes mislead (.net is also Pajek's, .xml anyone's), so the first word decides.
OPENING = re.compile(rb"(?:\xef\xbb\xbf|\s|(?://|%|#)[^\r\n]*|/\*.*?\*/)*+(<|\w+)", re.DOTALL)
READERS: dict[bytes, Callable[[bytes, Draft], None]] = {
    **dict.fromkeys((b"network", b"variable"), bif.read),
    **dict.fromkeys((b"net", b"class", b"node", b"discrete", b"continuous"), net.read),
    **dict.fromkeys((b"bayes", b"markov"), uai.read),
    b"belief": dsc.read,
    b"bnet": dne.read,
}
XML_READERS = {"smile": xdsl.read, "bif": xmlbif.read}
WRITERS = {"net": writers.net, "bif": writers.bif, "xdsl": writers.xdsl}


def load(path: FilePath) -> Network:
    """Read a network from a HUGIN NET, BIF, XDSL, XMLBIF, DNE, DSC or UAI file, gzipped or not."""
    path = Path(path)
    try:
        draft = _draft(_contents(path))
        network = draft.network(path.name.partition(".")[0])
    except (InvalidNetwork, TooLarge) as error:
        raise type(error)(f"{path}: {error}") from None
    for doubt in draft.doubts:
        warnings.warn(f"{path}: {doubt}", stacklevel=2)
    return network


def save(network: Network, path: FilePath) -> None:
    """Write a network or a snapshot as `.net`, `.bif` or `.xdsl`, with `.gz` to compress.

    `load` gives back every name, and every bit of the tables. An older file is replaced only once
    the new one is whole.
    """
    if not isinstance(network, Network):
        raise InvalidNetwork(
            f"save takes a network or a learner's snapshot() first, not a {type(network).__name__}"
        )
    path = Path(path)
    contents = dumps(network, format_of(path)).encode()
    with replacing(path) as file:
        file.write(contents)


def dumps(network: Network, format: str = "net") -> str:
    """The text of a network's file, in the format `net`, `bif` or `xdsl`."""
    if format not in WRITERS:
        raise InvalidSetting(f"cannot write {quote(format)}; choose from {', '.join(WRITERS)}")
    return "".join(f"{line}\n" for line in WRITERS[format](network))


def format_of(path: Path) -> str:
    """The format in which `save` writes to `path`."""
    format = suffix(path).removeprefix(".")
    if format not in WRITERS:
        raise InvalidSetting(f"cannot tell the format of {path}; end it in .{', .'.join(WRITERS)}")
    return format


def _contents(path: Path) -> bytes:
    with path.open("rb") as file:
        try:
            contents = unzipped(file).read(MAX_FILE_BYTES + 1)
        except GZIP_ERRORS:
            raise InvalidNetwork(DAMAGED_GZIP) from None
    if len(contents) > MAX_FILE_BYTES:
        raise TooLarge(f"the file holds more than {MAX_FILE_BYTES >> 20} MiB; split the network")
    return contents


def _draft(contents: bytes) -> Draft:
    draft, opening = Draft(), OPENING.match(contents)
    first = opening[1].lower() if opening else b""
    if first in READERS:
        READERS[first](contents, draft)
    elif first == b"<" and (root := markup.parse(contents)).tag in XML_READERS:
        XML_READERS[root.tag](root, draft)
    else:
        raise InvalidNetwork(
            "this is not a network that ebbnet can read; save it as HUGIN NET, BIF, XDSL, XMLBIF, "
            "Netica DNE, DSC or UAI, in UTF-8"
        )
    return draft
