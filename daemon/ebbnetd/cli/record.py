"""`ebbnet record`."""

import math
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ebbnetd.cli import options
from ebbnetd.cli.frame import printable, say

if TYPE_CHECKING:
    from ebbnetd.offline.recording import Recorder
    from ebbnetd.settings import Settings

MOST_SHOWN = 10
POLL_SECONDS = 0.05


def record(
    config: Annotated[Path, Option(metavar="FILE", help="Settings; the network need not exist.")],
    out: Annotated[Path, Option(metavar="FILE", help="Write the cases here, as JSON Lines.")],
    name: options.Name = None,
    broker: options.Broker = None,
    cases: Annotated[int | None, Option(metavar="N", min=1, help="Stop after N cases.")] = None,
    seconds: Annotated[float | None, Option(metavar="N", min=0, help="Stop after so long.")] = None,
    messages: Annotated[
        Path | None,
        Option(metavar="FILE", allow_dash=True, help="Read saved messages, and not the broker."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Save assembled cases to a file for `init` and `learn`.

    Goes on until Ctrl-C, unless a limit is given.
    """
    import asyncio

    from ebbnet import InvalidCase, InvalidSetting
    from ebbnetd.offline.recording import Recorder
    from ebbnetd.offline.sources import check_outputs, settings_in
    from ebbnetd.settings import overridden

    def reject(reason: str) -> None:
        if next(rejects) < MOST_SHOWN:
            say(f"left out {reason}")

    settings, rejects = overridden(settings_in(config=config, name=name), broker=broker), count()
    check_outputs([out], inputs=[config, messages or config, settings.model().network])
    if out.exists() and out.stat().st_size and not force:
        raise InvalidSetting(f"{out} exists; add --force to replace it, or choose another --out")
    if out.suffix.lower() in (".csv", ".tsv", ".gz"):
        raise InvalidSetting(f"cases are recorded as JSON Lines; call the file {out.stem}.jsonl")
    with out.open("wb", buffering=-1 if messages else 0) as file, suppress(KeyboardInterrupt):
        recorder = Recorder(settings, file, cases or math.inf, reject)
        if messages:
            _from_file(recorder, messages)
        else:
            asyncio.run(_from_broker(recorder, settings, math.inf if seconds is None else seconds))
    tally = f"{next(rejects):,} left out, {recorder.assembler.joiner.open:,} still open"
    if not recorder.cases:
        raise InvalidCase(f"no case was assembled ({tally}); check the sources' topics")
    typer.echo(printable(f"Wrote {recorder.cases:,} cases to {out}; {tally}"))


def _from_file(recorder: "Recorder", path: Path) -> None:
    from ebbnet import InvalidCase
    from ebbnet.formats.cases import Fault, Records, open_cases
    from ebbnetd.offline.dumps import arrivals

    with open_cases(path) as file:
        for batch in file:
            if not isinstance(batch, Records):
                raise InvalidCase(f"{file.name} is a table; --messages takes JSON Lines")
            read = list(arrivals(batch))
            for fault in [one for one in read if isinstance(one, Fault)][:MOST_SHOWN]:
                say(f"skipped line {fault.line}: {fault.reason}")
            recorder.take((a for a in read if not isinstance(a, Fault)), time.time(), ticking=True)
            if recorder.full:
                return
    recorder.end()


async def _from_broker(recorder: "Recorder", settings: "Settings", seconds: float) -> None:
    """Kafka is read from its beginning. MQTT is only listened to, so no session is left."""
    import asyncio

    from ebbnetd.assembly.sources import Arrival
    from ebbnetd.transports import connect

    model, stream, heard = settings.model(), None, list[Arrival]()
    async with connect(settings.broker) as transport:
        cases = model.cases_filter(transport.separator)
        topics = list(dict.fromkeys(source.topic for source in model.sources)) or [cases]
        if settings.broker.is_kafka:
            reader = f"ebbnet-{model.name}.record"
            stream = await transport.stream(topics, reader=reader, offsets={}, resuming=False)
        else:
            await transport.listen(
                topics, lambda m: heard.append(Arrival(m.topic, m.payload, None, time.time()))
            )
        say(f"recording {', '.join(topics)}")
        stop = time.monotonic() + seconds
        while not recorder.full and time.monotonic() < stop:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    batch = await (stream.read() if stream else asyncio.Future())
                    fields = zip(batch.topics, batch.payloads, batch.keys, strict=True)
                    heard += [Arrival(*some, time.time()) for some in fields]
            recorder.take(heard, time.time())
            heard.clear()
            if transport.connected and not (stream and stream.lag):
                recorder.tick(time.time())
