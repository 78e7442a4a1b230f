"""The `ebbnet` command. Commands import what they need when run, so that `--help` is quick."""

import typer

app = typer.Typer(
    help="Keep a Bayesian network true to a stream of cases, and query it on time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    app()
