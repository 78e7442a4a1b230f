"""The first cases of a file, a field at a time."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from ebbnet.errors import TooLarge
from ebbnet.formats.cases.batches import Fault, Records, Table

MAX_VALUES = 20_000_000


def first_fields(
    batches: Iterable[Table | Records], most: int, also: Container[str] = ()
) -> tuple[dict[str, list[str]], list[Fault]]:
    """Each field's values as text, "" where a case has none; and the lines that hold no case.

    Of the fields that start with `_`, only those in `also` are kept.
    """
    fields: dict[str, list[str]] = {}
    faults: list[Fault] = []
    count = 0
    for batch in batches:
        if isinstance(batch, Table):
            size, bad = len(batch.lines), batch.faults
            columns: Iterable[tuple[str, list[str]]] = zip(
                batch.columns, map(batch.column, batch.columns), strict=True
            )
        else:
            parsed, bad = batch.parse()
            size, columns = len(parsed), _columns([case for _, case in parsed])
        start, count = count, min(count + size, most)
        for name, values in columns:
            if name not in fields:
                fields[name] = [""] * start
            fields[name] += values[: count - start]
            if len(fields) * count > MAX_VALUES:
                raise TooLarge(f"these cases hold more than {MAX_VALUES:,} values; lower --rows")
        for values in fields.values():
            values += [""] * (count - len(values))
        faults += bad
        if count == most:
            break
    return {name: fields[name] for name in fields if name in also or name[:1] != "_"}, faults


def _columns(cases: list[Mapping[str, Any]]) -> Iterator[tuple[str, list[str]]]:
    for name in dict.fromkeys(name for case in cases for name in case if name):
        yield name, [_text(case.get(name)) for case in cases]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, str | int | float) else ""
