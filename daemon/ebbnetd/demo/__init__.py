"""The whole product in a terminal: a broker, a daemon, a stream of patients and queries."""

import time

from rich.console import Console
from rich.live import Live

from ebbnetd.demo import screen
from ebbnetd.demo.clinic import Clinic
from ebbnetd.demo.stage import forget_broker_settings, stage


async def show(seconds: float) -> None:
    console = Console(highlight=False)
    forget_broker_settings()
    console.print("Starting a broker and a daemon. The first run compiles, for 10 to 20 s.")
    async with stage() as (client, page):
        console.print(f"The status page is at {page}/ until the demo ends.", soft_wrap=True)
        clinic, next_line = Clinic(client, seconds), 0.0
        with Live(console=console, auto_refresh=False) as live:
            async for moment in clinic.run():
                if console.is_terminal:
                    live.update(screen.dashboard(clinic, page, console.size), refresh=True)
                elif time.monotonic() >= next_line:
                    next_line = time.monotonic() + 1
                    console.print(screen.line(moment), soft_wrap=True)
    console.print(screen.summary(clinic))
