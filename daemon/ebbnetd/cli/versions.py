"""`ebbnet versions`, `snapshot`, `diff`, `export` and `rollback`."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from ebbnetd.cli import options
from ebbnetd.cli.frame import say
from ebbnetd.cli.reach import Place, placed, reach
from ebbnetd.cli.showing import show_json, show_rows


@placed
def versions(place: Place, as_json: options.AsJson = False) -> None:
    """List a model's stored versions."""
    reply = place.ask("versions")
    if as_json:
        return show_json(reply)
    heading = ("version", "cases", "time", "pinned", "reason", "note")
    for stored in reply["versions"]:
        stored["time"] = f"{datetime.fromtimestamp(stored['time']):%Y-%m-%d %H:%M:%S}"
    show_rows([heading, *([stored[field] for field in heading] for stored in reply["versions"])])


@placed
def snapshot(
    place: Place,
    version: options.Version = None,
    note: Annotated[
        str | None, Option("--note", metavar="TEXT", help="Shown by `versions`.")
    ] = None,
    pin: Annotated[bool, Option("--pin/--unpin", help="A pinned version is never dropped.")] = True,
) -> None:
    """Store and pin the present version, or pin or unpin a stored one."""
    reply = place.ask("snapshot", version=version, note=note, pin=pin)
    echo(f"version {reply['version']} is stored and {'pinned' if pin else 'not pinned'}")


@placed
def diff(
    place: Place,
    old: Annotated[int, Argument(metavar="OLD", help="A stored version.")],
    new: Annotated[int | None, Argument(metavar="NEW", help="Default: the present one.")] = None,
    limit: Annotated[int, Option("--limit", metavar="ROWS", help="How many to show.")] = 20,
    key: options.Key = None,
    as_json: options.AsJson = False,
) -> None:
    """Show which rows moved between two versions, furthest first."""
    reply = place.ask("diff", old=old, new=new, limit=limit, key=key)
    if as_json:
        return show_json(reply)
    echo(
        f"{reply['moved_rows']} of {reply['total_rows']} rows moved from version "
        f"{reply['old']['version']} to {reply['new']['version']}"
    )
    heading = ("distance", "variable", "given", "old", "new")
    if reply["rows"]:
        show_rows([heading, *([row[field] for field in heading] for row in reply["rows"])])


@placed
def export(
    place: Place,
    file: Annotated[Path | None, Argument(metavar="FILE", help="The same as --out.")] = None,
    out: Annotated[
        Path | None,
        Option("--out", metavar="FILE", help="Its suffix gives the format. Default: print NET."),
    ] = None,
    version: options.Version = None,
    key: options.Key = None,
) -> None:
    """Write a version's network, in full precision."""
    from ebbnet.formats.files import replacing
    from ebbnet.formats.networks import format_of

    out = out or file
    wanted = {"format": format_of(out) if out else "net", "key": key}
    with reach(place) as ask:
        parts = [ask("export", version=version, **wanted)]
        while (last := parts[-1])["next"]:
            parts.append(ask("export", version=last["version"], offset=last["next"], **wanted))
    text = "".join(part["text"] for part in parts)
    if out is None:
        return echo(text, nl=False)
    with replacing(out) as written:
        written.write(text.encode())
    say(f"wrote version {last['version']}, with {last['cases']} cases, to {out}")


@placed
def rollback(
    place: Place,
    to: Annotated[int | None, Argument(metavar="VERSION", help="A stored version.")] = None,
    version: Annotated[int | None, Option("--version", "--to", hidden=True)] = None,
    without: Annotated[
        str | None,
        Option("--without", metavar="FIRST-LAST", help="Relearn without these versions' cases."),
    ] = None,
    key: options.Key = None,
) -> None:
    """Take back all cases since VERSION, or only a range."""
    from ebbnet.errors import InvalidSetting

    version = version if to is None else to
    span = re.fullmatch(r"\s*(\d{1,18})\s*(?:-|:|\.\.)\s*(\d{1,18})\s*", without or "")
    if not span and (without or version is None):
        raise InvalidSetting("give a version to go back to, or a range such as --without 120-480")
    ends = span and [int(end) for end in span.groups()]
    reply = place.ask("rollback", version=version, without=ends, key=key)
    echo(
        f"version {reply['version']} has {reply['cases']} cases; "
        f"to undo this, roll back to {reply['version'] - 1}"
    )
