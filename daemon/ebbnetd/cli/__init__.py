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


for command in (
    *(demo.demo, serve.serve, publish.publish, query.query),
    *(control.status, control.set_, control.pause, control.resume, control.table),
    *(versions.versions, versions.snapshot, versions.diff, versions.export, versions.rollback),
    *(record.record, init.init, check.check, learn.learn, sample.sample),
):
    app.command(command.__name__.removesuffix("_"))(command)
app.add_typer(plot.plot, name="plot")


def main() -> None:
    # Collecting among numba's objects, as they are made and at the end, doubles a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # numpy and scipy would each start a thread a core, which spin while we import and then idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app()
