"""`ebbnet plot entry` and `ebbnet plot answer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, FileBinaryRead, Option, Typer

from ebbnetd.cli import options
from ebbnetd.cli.frame import say
from ebbnetd.cli.reach import Place, placed, reach

plot = Typer(help="Draw an entry over versions, or an answer over time.", no_args_is_help=True)

Picture = Annotated[Path, Option("--out", metavar="FILE", help="A .png, .svg or .pdf file.")]


@plot.command()
@placed
def entry(
    place: Place,
    variable: Annotated[
        str, Argument(metavar="VARIABLE[=STATE]", help="Without a state, each of its states.")
    ],
    given: Annotated[
        list[str] | None, Option(metavar="PARENT=STATE", help="The row; one for each parent.")
    ] = None,
    out: Picture = Path("entry.png"),
    key: options.Key = None,
) -> None:
    """Draw a table's entry over the stored versions, with its 95% band."""
    from ebbnetd.plots.drawing import picture
    from ebbnetd.plots.entry import draw_entry, read_entry

    with picture(out) as axes, reach(place) as ask:
        draw_entry(axes, read_entry(ask, variable, given or [], key))
    say(f"wrote {out}")


@plot.command()
def answer(
    answers: Annotated[
        FileBinaryRead,
        Argument(metavar="FILE", help="What `ebbnet query --progress --json` printed."),
    ] = "-",  # type: ignore[assignment]
    target: Annotated[
        str | None, Option(metavar="VARIABLE", help="Default: the answer's first.")
    ] = None,
    out: Picture = Path("answer.png"),
) -> None:
    """Draw how an answer was refined.

    ebbnet query ... --progress --json | ebbnet plot answer
    """
    from ebbnetd.plots.answer import draw_answer, read_answers
    from ebbnetd.plots.drawing import picture

    with picture(out) as axes:
        draw_answer(axes, read_answers(answers), target)
    say(f"wrote {out}")
