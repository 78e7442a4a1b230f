"""XML as a tree whose elements know their lines."""

import re
from dataclasses import dataclass
from xml.parsers import expat

from ebbnet.errors import TooLarge
from ebbnet.formats.networks.scanner import Attribute, fault

MAX_DEPTH = 200
MAX_ELEMENTS = 5_000_000
# XML forbids a declaration in capitals, as JavaBayes wrote it, or one below blank lines.
MISPLACED_DECLARATION = re.compile(rb"\A(?=\s|<\?XML)(\s*+)<\?(?i:xml) [^>]*>")


@dataclass(slots=True)
class Element:
    """Tags and the names of attributes are in lower case."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"]
    pieces: list[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text for child in self.all(*tags)]

    def only(self, tag: str) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            raise fault(self.line, f"<{self.tag}> needs one <{tag}>, and has {len(found)}")
        return found[0]

    def content(self, tag: str) -> Attribute:
        child = self.only(tag)
        return Attribute(child.text, child.line)


def parse(contents: bytes) -> Element:
    parser = expat.ParserCreate()
    path = [Element("", {}, 0, [], [])]
    count = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        if len(path) > MAX_DEPTH or count > MAX_ELEMENTS:
            raise TooLarge(
                f"line {parser.CurrentLineNumber}: the XML is more than {MAX_DEPTH} levels deep or "
                f"has more than {MAX_ELEMENTS:,} elements; save the network as BIF or NET"
            )
        if attributes and not "".join(attributes).islower():
            attributes = {name.lower(): value for name, value in attributes.items()}
        element = Element(tag.lower(), attributes, parser.CurrentLineNumber, [], [])
        path[-1].children.append(element)
        path.append(element)

    def refuse_entity(*_: object) -> None:
        raise fault(parser.CurrentLineNumber, "entities may not be declared; write the text out")

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: path.pop()
    parser.CharacterDataHandler = lambda text: path[-1].pieces.append(text)
    parser.EntityDeclHandler = refuse_entity
    text = MISPLACED_DECLARATION.sub(rb"\1", contents)
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise fault(error.lineno, f"the XML is not well formed ({problem}); mend it") from None
    except (LookupError, ValueError) as error:
        if type(error) not in (LookupError, ValueError):
            raise
        raise fault(1, f"the XML's encoding cannot be read ({error}); save it as UTF-8") from None
    return path[0].children[0]
