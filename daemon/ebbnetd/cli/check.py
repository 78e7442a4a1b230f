"""`ebbnet check`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ebbnetd.cli import options
from ebbnetd.cli.frame import printable
from ebbnetd.cli.showing import show_json, show_rows

if TYPE_CHECKING:
    from ebbnetd.settings import ModelSettings


def check(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A network, or a .toml settings file.")
    ] = None,
    config: options.Config = None,
    variables: Annotated[
        bool, Option("--variables", help="List each variable's states and parents too.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Describe a network or settings file, its cost and problems."""
    from ebbnet import InvalidSetting
    from ebbnetd.offline.sources import is_settings, settings_in
    from ebbnetd.settings import load_settings

    path = config or file
    if not path or (config and file):
        raise InvalidSetting("give one file to check: a network, or a .toml settings file")
    settings = load_settings(path) if config or is_settings(path) else settings_in(path)
    reports = [_check(model, variables) for model in settings.models]
    if as_json:
        show_json({"models": reports})
        return
    for report in reports:
        _show(report)


def _check(model: "ModelSettings", list_variables: bool) -> dict[str, Any]:
    from ebbnet import Learner
    from ebbnetd.assembly.checks import check_assembly
    from ebbnetd.offline.review import review

    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", UserWarning)
        network = model.load()
    targets = Learner(network, **model.learning).settings["targets"]  # refuses bad settings
    check_assembly(model, network, targets)
    report = {"network": str(model.network), "settings": model.learning, **review(network)}
    report["problems"] += [str(doubt.message) for doubt in doubts]
    if list_variables:
        report["nodes"] = [
            {"name": node.name, "states": node.states, "parents": node.parents}
            for node in network.structure.nodes
        ]
    return report


def _show(report: dict[str, Any]) -> None:
    from ebbnet.model.names import listing

    rows = [
        ("network", report["network"]),
        ("variables", "{variables:,}, with at most {most_states:,} states".format_map(report)),
        ("arcs", "{arcs:,}, at most {most_parents} into one variable".format_map(report)),
        ("tables", "{entries:,} entries; the largest is {largest_table}'s".format_map(report)),
        ("experience", "in {rows_with_experience:,} of {rows:,} rows".format_map(report)),
        ("take numbers", listing(report["numeric"])),
        ("settings", {key: value for key, value in report["settings"].items() if value != {}}),
    ]
    rows += [(f"exact, {label}", _cost(**cost)) for label, cost in report["costs"].items()]
    rows += [("problem", problem) for problem in report["problems"]] or [("problems", "none")]
    show_rows(row for row in rows if row[1])
    for node in report.get("nodes", ()):
        given = f"; given {', '.join(node['parents'])}" if node["parents"] else ""
        typer.echo(printable(f"{node['name']}: {', '.join(node['states'])}{given}"))


def _cost(entries: float, ms: float) -> str:
    if ms > 1e7:
        return "out of reach"
    time = f"{ms:.2g} ms" if ms < 100 else f"{ms / 1000:,.1f} s"
    return f"{entries:,.0f} entries, about {time}"
