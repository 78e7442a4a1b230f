"""Which running model a command means."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ebbnetd.client import Client


def client_for(
    name: str | None, url: str | None, config: Path | None, timeout: float = 10.0
) -> "Client":
    """By the flags, then the settings file, then the state that a daemon keeps in this folder."""
    from msgspec.structs import replace

    from ebbnetd.client import Client
    from ebbnetd.settings import load_settings
    from ebbnetd.transports import Broker

    if config is None:
        return Client(name or _only_model_here(), Broker(url), timeout=timeout)
    settings = load_settings(config)
    model = settings.model(name)
    broker = replace(settings.broker, url=url or settings.broker.url)
    return Client(model.name, broker, topics=model.topics, timeout=timeout)


def _only_model_here() -> str:
    from ebbnet.errors import InvalidSetting
    from ebbnetd.store.folder import DEFAULT_ROOT, holder_of

    holders = filter(None, map(holder_of, sorted(DEFAULT_ROOT.glob("*/"))))
    names = [holder.model for holder in holders if holder.model]
    if len(names) != 1:
        known = f": {', '.join(names)}" if names else ""
        raise InvalidSetting(f"say which model with --name{known}")
    return names[0]
