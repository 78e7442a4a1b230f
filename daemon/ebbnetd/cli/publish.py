"""`ebbnet publish`: send a file of cases to a running model."""

import dataclasses
import json
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ebbnetd.cli import options
from ebbnetd.cli.frame import say
from ebbnetd.cli.progress import reading
from ebbnetd.cli.target import client_for

if TYPE_CHECKING:
    from ebbnetd.client import Tally


def publish(
    cases: options.CaseFile,
    name: options.Name = None,
    broker: options.Broker = None,
    config: options.Config = None,
    key: options.Key = None,
    key_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Take each case's key from this column.")
    ] = None,
    wait: Annotated[
        bool, Option(help="Keep pace with the daemon, and account for every case.")
    ] = True,
    timeout: options.Timeout = 30,
    encoding: options.Encoding = "utf-8",
    as_json: options.AsJson = False,
) -> None:
    """Send a file of cases to a running model.

    Exits with 0 once the daemon has said what became of every case, unless it rejected them all.
    """
    from ebbnetd.client.files import FilePublisher

    if key is not None and key_column is not None:
        raise typer.BadParameter("give either it or --key", param_hint="--key-column")
    if str(cases) != "-":
        cases.stat()  # a mistyped name should not wait for a broker
    client = client_for(name, broker, config)
    with FilePublisher(client, key, key_column, wait=wait, patience=timeout) as sender:
        try:
            with sender.open(cases, encoding) as file:
                for batch in reading(file):
                    sender.add(batch)
        except BaseException:
            if sender.tally.sent:
                say(f"{sender.tally.sent:,} cases were sent before this stopped")
            raise
    _report(sender.tally, wait, as_json)


def _report(tally: "Tally", waited: bool, as_json: bool) -> None:
    for reason in tally.reasons:
        say(f"rejected: {reason}")
    if as_json:
        typer.echo(json.dumps(dataclasses.asdict(tally)))
    else:
        counts = {
            "learned" if waited else "handed to the broker": (
                tally.learned if waited else tally.unaccounted
            ),
            "already learned": tally.duplicate,
            "held for a later part or a paused model": tally.held,
            "rejected": tally.rejected,
        }
        outcomes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        noun = "case" if tally.sent == 1 else "cases"
        typer.echo(f"{tally.sent:,} {noun}: {outcomes or 'the file is empty'}")
    if tally.sent and tally.rejected == tally.sent:
        say("error: every case was rejected")
        raise typer.Exit(1)
