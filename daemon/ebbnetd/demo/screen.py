"""Drawing the demo."""

from statistics import fmean, median

import numpy as np
from rich.console import ConsoleDimensions, Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from ebbnetd.demo.clinic import MISSING, QUESTIONS, Clinic, Moment

TRUE, LEARNED = "yellow", "bold cyan"
WIDEST, TALLEST_CHART, ROWS_AROUND_CHART = 100, 13, 14
# A braille character is a grid of 2 by 4 dots, each one bit.
BRAILLE, DOTS = 0x2800, ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def dashboard(clinic: Clinic, page: str, size: ConsoleDimensions) -> RenderableType:
    now, width = clinic.moments[-1], max(min(size.width, WIDEST), 30)
    rows = min(max(size.height - ROWS_AROUND_CHART, 3), TALLEST_CHART)
    legend = Text.assemble(
        "Share of smokers:  ",
        (f"true {now.true_rate:.1%}", TRUE),
        "   ",
        (f"learned {now.learned_rate:.1%}", LEARNED),
    )
    return Panel(
        Group(legend, _chart(clinic.moments, width - 10, rows), "", _facts(clinic)),
        title=f"A chest clinic: {now.cases:,} patients over MQTT, {MISSING:.0%} of values missing",
        subtitle=page,
        width=width,
    )


def line(now: Moment) -> str:
    return (
        f"{now.cases:7,} cases   smokers: true {now.true_rate:.3f}, learned {now.learned_rate:.3f}"
        f"   log score {now.score:.2f} (frozen {now.frozen_score:.2f})"
    )


def summary(clinic: Clinic) -> str:
    moments, tally, last = clinic.moments, clinic.tally, clinic.moments[-1]
    gap = fmean(abs(moment.learned_rate - moment.true_rate) for moment in moments)
    frozen_gap = fmean(abs(moments[0].true_rate - moment.true_rate) for moment in moments)
    return (
        f"\n[bold]Summary[/]\n"
        f"  Cases      {tally.learned:,} learned of {tally.sent:,} sent\n"
        f"  Smokers    true {last.true_rate:.3f}, learned {last.learned_rate:.3f} at the end\n"
        f"  Mean gap   {gap:.3f}, against {frozen_gap:.3f} for a frozen network\n"
        f"  Log score  {last.score:.2f} at the end, against {last.frozen_score:.2f}\n"
        f"  Queries    {_queries(clinic)}\n"
        "\nFor more time with the status page: [bold]ebbnet demo --seconds 300[/]"
        "\nNext, with a network of your own: [bold]ebbnet serve NETWORK[/], "
        "then [bold]publish[/] and [bold]query[/]."
    )


def _facts(clinic: Clinic) -> Table:
    now, facts = clinic.moments[-1], Table.grid(padding=(0, 2))
    facts.add_column(style="bold", no_wrap=True)
    facts.add_column(no_wrap=True)
    scores = (
        f"[{LEARNED}]{now.score:.2f}[/] a patient; a frozen network gets {now.frozen_score:.2f}"
    )
    facts.add_row("Log score", scores)
    facts.add_row("Queries", _queries(clinic))
    for (target, evidence), answer in zip(QUESTIONS, clinic.answers, strict=True):
        question, chance = f"P({target} | {', '.join(evidence)})", answer.marginals[target]["yes"]
        facts.add_row("", f"{question:<28}{chance:6.1%}  [cyan]{'█' * round(24 * chance)}[/]")
    for alarm in clinic.alarms[-1:]:
        facts.add_row(
            "Alarm",
            f"[red]{alarm.variable} changed[/] near case {alarm.since:,}; seen at {alarm.case:,}",
        )
    return facts


def _queries(clinic: Clinic) -> str:
    return f"{clinic.queries:,} answered; median round trip {median(clinic.round_trips_ms):.1f} ms"


def _chart(moments: list[Moment], columns: int, rows: int) -> Text:
    shares = [moment.share for moment in moments]
    true = _plot(shares, [moment.true_rate for moment in moments], columns, rows)
    learned = _plot(shares, [moment.learned_rate for moment in moments], columns, rows)
    labels = {0: "100%", rows // 2: "50%" if rows % 2 else "", rows - 1: "0%"}
    chart = Text(no_wrap=True)
    for row in range(rows):
        chart.append("\n" * (row > 0) + f"{labels.get(row, ''):>4} │", "dim")
        for one, other in zip(true[row], learned[row], strict=True):
            dots = chr(BRAILLE + (other or one)) if one or other else " "
            chart.append(dots, LEARNED if other else TRUE)
    return chart


def _plot(xs: list[float], ys: list[float], columns: int, rows: int) -> list[list[int]]:
    """The dots of each character, for a curve in the unit square."""
    cells = [[0] * columns for _ in range(rows)]
    for x in range(round(xs[-1] * 2 * columns)):
        y = round((1 - np.interp(x / (2 * columns), xs, ys)) * (4 * rows - 1))
        cells[y // 4][x // 2] |= DOTS[y % 4][x % 2]
    return cells
