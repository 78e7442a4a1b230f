"""`ebbnet serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ebbnetd.cli import options


def serve(
    network: Annotated[
        Path | None, Argument(metavar="NETWORK", help="A network or settings file.")
    ] = None,
    config: options.Config = None,
    name: options.Name = None,
    broker: options.Broker = None,
    state: Annotated[
        Path | None,
        Option("--state", metavar="DIR", help="Where to keep state. Default: ebbnet-state/MODEL."),
    ] = None,
    metrics: Annotated[
        str | None,
        Option("--metrics", metavar="HOST:PORT", help="For /metrics. Default: 127.0.0.1:9464."),
    ] = None,
    mode: options.Mode = None,
    ess: options.Ess = None,
    mss: options.Mss = None,
    keyed: Annotated[bool, Option("--keyed", help="Keep one adapting copy for each key.")] = False,
    fleet: Annotated[
        str | None,
        Option(metavar="ROLE", help="Share the work on Kafka, as a member, learner or replica."),
    ] = None,
    carry_over: Annotated[
        bool,
        Option("--carry-over", help="Accept a changed network, keeping unchanged tables' counts."),
    ] = False,
) -> None:
    """Learn a broker's cases and answer its queries, until stopped."""
    from msgspec.structs import replace

    from ebbnet.errors import InvalidSetting
    from ebbnetd.offline.sources import is_settings
    from ebbnetd.service.daemon import run
    from ebbnetd.settings import load_settings, overridden, settings_for

    if network and not config and is_settings(network):
        network, config = None, network
    if network and not config:
        settings = settings_for(network, name)
    elif config and not network:
        settings = load_settings(config)
        if name:
            settings = replace(settings, models=(settings.model(name),))
    else:
        raise InvalidSetting("give either a network file or --config FILE")
    settings = overridden(
        settings,
        broker=broker,
        metrics=metrics,
        state=state,
        keyed=keyed,
        role=fleet,
        mode=mode,
        ess=ess,
        mss=mss,
    )
    run(settings, carry_over)
