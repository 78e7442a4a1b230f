"""Sending a control request to a model, whether its daemon is running or stopped."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from ebbnetd.cli.frame import say
from ebbnetd.cli.target import client_for

if TYPE_CHECKING:
    from ebbnetd.client import Client

Ask = Callable[..., dict[str, Any]]

State = Annotated[
    Path | None,
    Option("--state", metavar="DIR", help="The model's state folder; its daemon may be stopped."),
]
Key = Annotated[str | None, Option("--key", metavar="KEY", help="One key of a keyed model.")]
Version = Annotated[
    int | None,
    Option("--version", metavar="N", help="A stored version. Default: the present one."),
]

# Once a daemon has shown that it is there, relearning a whole journal may take this long.
PATIENCE_SECONDS = 3600


class Place(NamedTuple):
    name: str | None
    broker: str | None
    config: Path | None
    state: Path | None


@contextmanager
def reach(place: Place) -> Iterator[Ask]:
    """Gives `ask(op, **fields)`. A folder that no daemon holds is opened in this process."""
    from ebbnetd.store.errors import InUse
    from ebbnetd.store.folder import StateFolder

    path = _folder(place)
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(StateFolder(path)) if path else None
        except InUse:
            folder = None
        if folder:
            from ebbnetd.service.stopped import StoppedModel

            if place.state is None:
                say(f"no daemon is using {path}, so this goes to the folder itself")
            yield StoppedModel(folder, lambda _, message: say(f"warning: {message}")).control
        else:
            yield stack.enter_context(_live(_client(place, path)))


def _folder(place: Place) -> Path | None:
    from ebbnetd.settings import load_settings
    from ebbnetd.store.errors import StateError
    from ebbnetd.store.folder import DATABASE, DEFAULT_ROOT
    from ebbnetd.transports import Broker

    name, broker, config, state = place
    if state:
        for path in (state, state / (name or "")):
            if (path / DATABASE).is_file():
                return path
        raise StateError(f"{state} holds no model; name a folder that `ebbnet serve` has used")
    if not Broker(broker).with_environment().embedded:
        return None
    if config:
        path = load_settings(config).model(name).state
    else:
        path = DEFAULT_ROOT / client_for(name, None, None).model
    return path if (path / DATABASE).is_file() else None


def _client(place: Place, path: Path | None) -> "Client":
    from ebbnetd.client import Client
    from ebbnetd.store.folder import holder_of

    holder = path and not (place.broker or place.config) and holder_of(path)
    if holder and holder.model:
        return Client(holder.model, holder.broker, topics=holder.topics)
    return client_for(place.name, place.broker, place.config)


@contextmanager
def _live(client: "Client") -> Iterator[Ask]:
    import asyncio

    def ask(op: str, **fields: Any) -> dict[str, Any]:
        if op == "rollback":
            ask("status")
            client.timeout = PATIENCE_SECONDS
        return loop.run(client.control(op, **fields))

    with asyncio.Runner() as loop:
        loop.run(client.__aenter__())
        try:
            yield ask
        finally:
            loop.run(client.__aexit__())
