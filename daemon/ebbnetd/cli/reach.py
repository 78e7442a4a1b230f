"""Sending a control request to a model, whether its daemon is running or stopped."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ebbnetd.cli import options
from ebbnetd.cli.frame import say
from ebbnetd.cli.target import client_for

if TYPE_CHECKING:
    from ebbnetd.client import Client

Ask = Callable[..., dict[str, Any]]

# Once a daemon has shown that it is there, relearning a whole journal may take this long.
PATIENCE_SECONDS = 3600


class Place(NamedTuple):
    """The options that say where a model is."""

    name: options.Name = None
    broker: options.Broker = None
    config: options.Config = None
    state: options.State = None

    def ask(self, op: str, **fields: Any) -> dict[str, Any]:
        with reach(self) as ask:
            return ask(op, **fields)


def placed(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the options of a `Place`, in place of the command's first parameter."""

    @wraps(command)
    def run(**given: Any) -> None:
        command(Place(*map(given.pop, Place._fields)), **given)

    _, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *inspect.signature(Place).parameters.values()]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run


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
