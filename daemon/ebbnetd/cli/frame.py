"""What all commands share: a user's mistake or a warning is one line on standard error."""

import warnings
from typing import Any

import typer
from typer.core import TyperGroup


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            try:
                return super().invoke(ctx)
            except Exception as error:
                cause = _explain(error)
                if cause is None:
                    raise
                say(f"error: {cause}")
                raise typer.Exit(1) from None


def say(line: str) -> None:
    """Tell the user something, apart from the command's output."""
    typer.echo(printable(line), err=True)


def printable(text: str) -> str:
    """Text from a user's file, with nothing left in it that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _explain(error: BaseException) -> str | None:
    """What the user can mend. None for our own bugs, which keep their traceback."""
    if isinstance(error, typer.Exit | BrokenPipeError):
        return None  # typer ends quietly on both
    if isinstance(error, OSError):
        cause = error.strerror or str(error) or type(error).__name__
        return f"{error.filename}: {cause}" if error.filename else cause
    if isinstance(error, BaseExceptionGroup):
        causes = list(map(_explain, error.exceptions))
        return causes[0] if all(causes) else None
    from ebbnet.errors import EbbnetError

    return str(error) if isinstance(error, EbbnetError) else None
