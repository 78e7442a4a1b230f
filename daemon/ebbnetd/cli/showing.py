"""Printing the replies to control requests."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer

from ebbnetd.cli.frame import printable


def show_json(reply: Mapping[str, Any]) -> None:
    import msgspec

    # Through msgspec, which writes infinity as null, as the daemon does.
    typer.echo(json.dumps(json.loads(msgspec.json.encode(reply))))


def show_rows(rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns of plain text, which pipes and narrow terminals leave whole."""
    cells = [[printable(_text(value)) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={_text(item)}" for name, item in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    return "" if value is None else str(value)
