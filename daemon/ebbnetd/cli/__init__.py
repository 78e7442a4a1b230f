"""The `ebbnet` command. Commands import what they need when run, so that `--help` is quick."""

import typer

from ebbnetd.cli.frame import Commands

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def ebbnet() -> None:
    """Keep a Bayesian network true to a stream of cases, and query it on time."""


def main() -> None:
    app()
