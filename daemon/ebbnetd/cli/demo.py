"""`ebbnet demo`."""

from typing import Annotated

from typer import Option


def demo(
    seconds: Annotated[float, Option(metavar="N", min=1, help="How long to stream for.")] = 20,
) -> None:
    """Watch a clinic's network follow a smoking rate that shifts."""
    import asyncio

    from ebbnetd.demo import show

    asyncio.run(show(seconds))
