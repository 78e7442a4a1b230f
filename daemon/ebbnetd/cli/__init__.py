"""The `ebbnet` command. Commands import what they need when run, so that `--help` is quick."""

import atexit
import gc
import os
from typing import Annotated

import typer

from ebbnetd.cli import (
    check,
    control,
    demo,
    init,
    learn,
    plot,
    publish,
    query,
    record,
    sample,
    serve,
    versions,
)
from ebbnetd.cli.frame import Commands

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_release(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"ebbnet {version('ebbnet')}")
        raise typer.Exit


@app.callback()
def ebbnet(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_release, help="Show the release and exit.")
    ] = False,
) -> None:
    """Keep a Bayesian network true to a stream of cases, and query it on time."""


app.command()(demo.demo)
app.command()(serve.serve)
app.command()(publish.publish)
app.command()(query.query)
app.command()(control.status)
app.command("set")(control.set_)
app.command()(control.pause)
app.command()(control.resume)
app.command()(control.table)
app.command()(versions.versions)
app.command()(versions.snapshot)
app.command()(versions.diff)
app.command()(versions.export)
app.command()(versions.rollback)
app.command()(record.record)
app.command()(init.init)
app.command()(check.check)
app.command()(learn.learn)
app.command()(sample.sample)
app.add_typer(plot.plot, name="plot")


def main() -> None:
    # Collecting among numba's objects, as they are made and at the end, doubles a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # numpy and scipy would each start a thread a core, which spin while we import and then idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app()
