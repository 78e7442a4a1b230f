"""`ebbnet init`."""

import re
import shlex
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ebbnetd.cli import options
from ebbnetd.cli.frame import printable, say
from ebbnetd.cli.progress import reading
from ebbnetd.cli.showing import show_rows

if TYPE_CHECKING:
    from ebbnet.proposal import Proposal

MOST_SHOWN = 5
MARKS = ("_time", "_key")


def init(
    cases: options.CaseFile,
    target: Annotated[
        str | None, Option(metavar="FIELD", help="The field to predict from the others.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The network; its settings go beside it. Default: MODEL.net."),
    ] = None,
    name: options.Name = None,
    rows: Annotated[int, Option(metavar="N", min=1, help="Use only the first N cases.")] = 100_000,
    bins: Annotated[int, Option(metavar="N", help="States for each numeric field.")] = 8,
    ignore: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Leave a field out; may be repeated.")
    ] = None,
    previous: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Add a field's value in the case before; may be repeated."),
    ] = None,
    derived: Annotated[
        bool, Option(help="Add the previous target, the hour and the weekday where they help.")
    ] = True,
    force: Annotated[bool, Option("--force", help="Replace the two files if they exist.")] = False,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Propose a network and its settings from a file of cases."""
    from ebbnet import InvalidSetting, save
    from ebbnet.formats.files import replacing
    from ebbnet.formats.networks import format_of
    from ebbnet.proposal import find_field, propose
    from ebbnetd.offline.deriving import derive
    from ebbnetd.offline.drafting import settings_text
    from ebbnetd.offline.sources import check_outputs
    from ebbnetd.protocol.topics import check_model_name

    name = name or _model_name(out or cases)
    check_model_name(name)
    out = out or Path(f"{name}.net")
    format_of(out)
    config = out.with_name(f"{out.name.partition('.')[0] or name}.toml")
    check_outputs([out, config], inputs=[cases])
    for path in (out, config):
        if path.exists() and not force:
            raise InvalidSetting(f"{path} exists; add --force to replace it, or choose with --out")
    fields, marks = _read(cases, encoding, target, rows)
    lagged = [find_field(field, list(fields)) for field in previous or ()]
    target = target and find_field(target, list(fields))
    ignored = [find_field(field, list(fields)) for field in ignore or ()]
    columns, assembly = derive(fields | marks, target, lagged, derived)
    ignored += [assembly["time"]] if assembly.get("time") in fields else []
    proposal = propose(fields | columns, target, bins, ignored, assembly.get("previous"))
    proposal.network.name = name
    save(proposal.network, out)
    with replacing(config) as settings:
        settings.write(settings_text(proposal, out, assembly).encode())
    _show(proposal, max(map(len, fields.values())), out, config)


def _model_name(path: Path) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", path.name.partition(".")[0]).strip("-")[:100] or "model"


def _read(
    cases: Path, encoding: str, target: str | None, rows: int
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The values of each field: those that may become variables, and the cases' times and keys."""
    from ebbnet import InvalidCase
    from ebbnet.formats.cases import open_cases
    from ebbnet.formats.cases.fields import first_fields
    from ebbnet.model.names import fold

    is_target = (lambda field: fold(field) == fold(target)) if target else None
    with open_cases(cases, encoding, is_target) as file, closing(reading(file)) as batches:
        fields, faults = first_fields(batches, rows, also=MARKS)
    for line, reason in faults[:MOST_SHOWN]:
        say(f"skipped line {line}: {reason}")
    if len(faults) > MOST_SHOWN:
        say(f"skipped {len(faults):,} lines in all")
    marks = {name: fields.pop(name) for name in MARKS if name in fields}
    if not any(fields.values()):
        raise InvalidCase(f"{file.name} has no cases to propose a network from")
    return fields, marks


def _show(proposal: "Proposal", cases: int, out: Path, config: Path) -> None:
    from ebbnet.model.names import listing

    nodes = proposal.network.structure.nodes
    rows = [(node.name, ", ".join(node.parents), listing(node.states)) for node in nodes]
    show_rows([("variable", "parents", "states"), *rows])
    for name, reason in proposal.left_out.items():
        say(f"left out {name}: {reason}")
    for name, doubt in proposal.doubts.items():
        say(f"warning: {name}: {doubt}")
    typer.echo()
    for line in (
        f"Wrote {config} and {out}, which has learned {cases:,} cases. Go on with later ones:",
        f"  ebbnet learn {shlex.quote(str(config))} CASES --compare fixed,accumulating,fading",
        f"  ebbnet serve --config {shlex.quote(str(config))}",
    ):
        typer.echo(printable(line))
