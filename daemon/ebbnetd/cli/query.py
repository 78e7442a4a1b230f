"""`ebbnet query`: ask a running model, or a network in a file."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ebbnetd.cli import options
from ebbnetd.cli.frame import printable, say
from ebbnetd.cli.target import client_for

if TYPE_CHECKING:
    from ebbnetd.client import Client

Show = Callable[[dict[str, Any]], None]

BAR_WIDTH = 24


def query(
    targets: Annotated[
        list[str] | None,
        Argument(metavar="TARGET", help="Variables. Default: all that are not given."),
    ] = None,
    given: Annotated[
        list[str] | None,
        Option(
            metavar="VARIABLE=STATE",
            help='Evidence; repeat it for more. STATE may be a likelihood: {"yes": 4, "no": 1}.',
        ),
    ] = None,
    deadline_ms: Annotated[
        float | None,
        Option(metavar="N", help="Default: 100 for a running model, and none for a file."),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="auto, exact, abstraction, abstract-iter and others.")
    ] = "auto",
    joint: Annotated[bool, Option("--joint", help="Also the targets' joint posterior.")] = False,
    credible: Annotated[
        float | None, Option(metavar="LEVEL", help="Also credible intervals, as at 0.95.")
    ] = None,
    progress: Annotated[bool, Option("--progress", help="Show each better answer.")] = False,
    network: Annotated[
        Path | None, Option(metavar="FILE", help="Ask this network, with no daemon.")
    ] = None,
    name: options.Name = None,
    broker: options.Broker = None,
    config: options.Config = None,
    key: options.Key = None,
    version: Annotated[int | None, Option(metavar="N", help="Ask a stored version.")] = None,
    timeout: options.Timeout = 10,
    as_json: options.AsJson = False,
) -> None:
    """Show the probabilities of some variables, given others."""
    question: dict[str, Any] = {
        "targets": targets or None,
        "evidence": _evidence(given or []),
        "deadline_ms": deadline_ms,
        "method": method,
        "joint": joint,
        "credible": credible,
    }
    show = _show_json if as_json else _show_table
    if network and (name, broker, config, key, version) != (None,) * 5:
        raise typer.BadParameter(
            "it asks a file, so leave out --name, --broker, --config, --key and --version",
            param_hint="--network",
        )
    with _hinting(targets or [], given or []):
        if network:
            _ask_file(network, question, progress, show)
        else:
            question |= {"key": key, "version": version}
            _ask_daemon(client_for(name, broker, config, timeout), question, progress, show)


@contextmanager
def _hinting(targets: list[str], given: list[str]) -> Iterator[None]:
    """Names may hold `=`, so findings that are run together only show as an unknown name."""
    from ebbnet.errors import InvalidCase

    try:
        yield
    except InvalidCase as error:
        if any("=" in name for name in (*targets, *(one.partition("=")[2] for one in given))):
            raise InvalidCase(f"{error}; each finding needs a --given of its own") from None
        raise


def _evidence(given: list[str]) -> dict[str, object]:
    evidence: dict[str, object] = {}
    for finding in given:
        variable, equals, state = finding.partition("=")
        if not equals:
            problem = f"write VARIABLE=STATE, unlike {finding!r}"
            raise typer.BadParameter(problem, param_hint="--given")
        value = _likelihood(state)
        if evidence.setdefault(variable, value) != value:
            raise typer.BadParameter(f"{variable!r} is given twice", param_hint="--given")
    return evidence


def _likelihood(state: str) -> object:
    """Anything but a JSON object is a state's name, even if it looks like a list or a number."""
    try:
        return json.loads(state) if state.startswith("{") else state
    except (ValueError, RecursionError):
        return state


def _ask_daemon(client: "Client", question: dict[str, Any], progress: bool, show: Show) -> None:
    import asyncio

    async def ask() -> None:
        async with client:
            if not progress:
                return show(await client.query(**question))
            async for answer in client.refine(**question):
                show(answer)

    asyncio.run(ask())


def _ask_file(path: Path, question: dict[str, Any], progress: bool, show: Show) -> None:
    import ebbnet

    network = ebbnet.load(path)
    answers: list[dict[str, Any]] = []
    if timed := question["deadline_ms"] is not None:
        ebbnet.warm_up(network)  # loading the kernels would use up the deadline

    def keep(answer: ebbnet.Answer, final: bool = False) -> None:
        elapsed = {"elapsed_ms": 1000 * (time.perf_counter() - start)} if timed else {}
        answers.append(answer.as_dict() | elapsed | {"final": final})

    start = time.perf_counter()
    keep(network.query(**question, on_progress=keep if progress else None), final=True)
    for answer in answers:
        show(answer)


def _show_json(answer: dict[str, Any]) -> None:
    import msgspec

    typer.echo(msgspec.json.encode(answer))


def _show_table(answer: dict[str, Any]) -> None:
    for variable, marginal in answer["marginals"].items():
        _show_distribution(variable, marginal, answer.get("intervals", {}).get(variable, {}))
    if joint := answer.get("joint"):
        chances = {", ".join(entry["states"].values()): entry["probability"] for entry in joint}
        _show_distribution(", ".join(joint[0]["states"]), chances, {})
    say(_provenance(answer))


def _show_distribution(title: str, chances: dict[str, float], intervals: dict[str, Any]) -> None:
    typer.secho(printable(title), bold=True)
    width = max(len(printable(state)) for state in chances)
    for state, chance in chances.items():
        figure = f"{chance:.4f}" if chance == 0 or chance >= 0.00005 else f"{chance:<6.0e}"
        interval = "  [{:.4f}, {:.4f}]".format(*intervals[state]) if state in intervals else ""
        bar = typer.style("█" * round(BAR_WIDTH * chance), fg="cyan")
        typer.echo(f"  {printable(state):<{width}}  {figure}{interval}  {bar}")


def _provenance(answer: dict[str, Any]) -> str:
    how = f"by {answer['method']}, error likely under {answer['error_estimate']:.2g}"
    notes = ["exact" if answer["exact"] else how]
    if "elapsed_ms" in answer:
        notes.append(f"{answer['elapsed_ms']:.2f} ms")
    if "version" in answer:
        notes.append(f"version {answer['version']}, after {answer['cases']:,} cases")
    if answer.get("evidence_possible", True) is None:
        notes.append("the evidence may be impossible")
    return "; ".join(notes)
