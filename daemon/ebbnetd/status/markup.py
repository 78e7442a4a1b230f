"""HTML and SVG in which any text that is not `Markup` is escaped."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import urlencode

STYLE = files(__package__).joinpath("style.css").read_text("utf-8")
SCRIPT = files(__package__).joinpath("refresh.js").read_text("utf-8")


class Markup(str):
    """Text that is safe as it stands."""


class Place(NamedTuple):
    """What the page is showing, as its address says."""

    model: str
    key: str | None
    variable: str | None

    def link(self, variable: str) -> str:
        fields = self._replace(variable=variable)._asdict()
        return "?" + urlencode({name: value for name, value in fields.items() if value}) + "#table"


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element. `class_` is written `class` and `text_anchor` `text-anchor`; None is left out."""
    written = "".join(
        f' {key.strip("_").replace("_", "-")}="{escape(_text(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inside = "".join(c if isinstance(c, Markup) else escape(_text(c)) for c in children)
    return Markup(
        f"<{name}{written}>" + ("" if name in ("meta", "input") else f"{inside}</{name}>")
    )


def table(headings: Iterable[object], rows: Iterable[Iterable[object]]) -> Markup:
    head = tag("tr", *(tag("th", cell) for cell in headings))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body), class_="scroll")


def note(text: str) -> Markup:
    return tag("p", text, class_="note")


def document(title: str, body: Iterable[Markup]) -> bytes:
    allowed = (
        f"default-src 'none'; style-src {_digest(STYLE)}; script-src {_digest(SCRIPT)}; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'"
    )
    head = tag(
        "head",
        tag("meta", http_equiv="Content-Security-Policy", content=allowed),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(STYLE)),
    )
    page = tag(
        "html", head, tag("body", tag("main", *body), tag("script", Markup(SCRIPT))), lang="en"
    )
    return f"<!doctype html>{page}".encode(errors="replace")


def _text(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else "" if value is None else str(value)


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
