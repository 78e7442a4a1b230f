"""`ebbnet learn`."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ebbnetd.cli import options
from ebbnetd.cli.frame import say
from ebbnetd.cli.progress import reading
from ebbnetd.cli.showing import show_json, show_rows

if TYPE_CHECKING:
    from ebbnetd.offline.coding import Rejection
    from ebbnetd.offline.lesson import Lesson
    from ebbnetd.protocol.replies import Prediction

MOST_SHOWN = 10


def learn(
    files: Annotated[
        list[Path],
        Argument(
            metavar="NETWORK CASES",
            allow_dash=True,
            help="A network or a .toml settings file, then CSV, TSV or JSON Lines (- for standard "
            "input). With --config, CASES alone will do.",
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the learned network: .net, .bif or .xdsl.")
    ] = None,
    config: options.Config = None,
    name: options.Name = None,
    mode: options.Mode = None,
    ess: options.Ess = None,
    mss: options.Mss = None,
    target: Annotated[
        list[str] | None,
        Option(metavar="VARIABLE", help="Also score how well this is predicted; may be repeated."),
    ] = None,
    compare: Annotated[
        str,
        Option(metavar="MEMORIES", help="Also score these modes and MSS values: fixed,100,auto."),
    ] = "",
    rejects: Annotated[
        Path | None, Option(metavar="FILE", help="Write each reject here, as JSON Lines.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write each prediction here, as JSON Lines.")
    ] = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.AsJson = False,
) -> None:
    """Learn and score a file of cases, as the daemon would."""
    from ebbnet import InvalidCase, InvalidSetting, save
    from ebbnet.formats.cases import open_cases
    from ebbnet.formats.networks import format_of
    from ebbnetd.assembly.checks import check_assembly, rules_for
    from ebbnetd.assembly.predictions import Predictor
    from ebbnetd.assembly.settings import Predictions
    from ebbnetd.offline.coding import FileCoder
    from ebbnetd.offline.lesson import Lesson
    from ebbnetd.offline.sources import check_outputs, settings_in

    *networks, cases = files
    if len(networks) > 1 or not (networks or config):
        raise InvalidSetting("give a network and one file of cases: ebbnet learn NETWORK CASES")
    settings = settings_in(*networks, config=config, name=name)
    model = settings.model()
    check_outputs([out, rejects, predictions], inputs=[cases])
    check_outputs([rejects, predictions], inputs=[*files, model.network, config or cases])
    if out:
        format_of(out)
    flags = {"mode": mode, "ess": ess, "mss": mss, "targets": target or None}
    learning = model.learning | {key: value for key, value in flags.items() if value is not None}
    network, wanted = model.load(), model.predictions or Predictions()
    predictor = Predictor(model.name, network, wanted) if predictions else None
    rivals = compare.replace(",", " ").split()
    lesson = Lesson(network, learning, rivals, rules_for(model, network, settings), predictor)
    check_assembly(model, network, lesson.learner.settings["targets"])
    coder, find = FileCoder(network.vocabulary, model, settings.limits), network.vocabulary.variable
    with (
        open_cases(cases, encoding, lambda field: find(field) is not None) as file,
        closing(reading(file)) as batches,
    ):
        _write(lesson.run(map(coder.code, batches)), rejects, predictions)
    _show_doubts(lesson, list(coder.other_fields))
    if not lesson.counts["learned"]:
        raise InvalidCase(f"{file.name} has no case that could be learned, so nothing is saved")
    if out:
        save(lesson.learner.snapshot(), out)
    show_json(lesson.report()) if as_json else _show(lesson.report(), out)


def _write(
    notices: Iterable["Rejection | Prediction"], rejects: Path | None, predictions: Path | None
) -> None:
    """Each kind to its file, if it has one. The first rejects are shown too."""
    from msgspec.json import encode

    from ebbnet.formats.files import replacing
    from ebbnetd.offline.coding import Rejection

    with ExitStack() as stack:
        files = {p: stack.enter_context(replacing(p)) for p in (rejects, predictions) if p}
        rejected = 0
        for notice in notices:
            if isinstance(notice, Rejection):
                rejected += 1
                if rejected <= MOST_SHOWN:
                    say(f"rejected line {notice.line}: {notice.reason}")
                elif rejected == MOST_SHOWN + 1:
                    say(f"more are rejected; see {rejects or 'them all with --rejects FILE'}")
            if path := rejects if isinstance(notice, Rejection) else predictions:
                files[path].write(encode(notice) + b"\n")


def _show_doubts(lesson: "Lesson", other_fields: list[str]) -> None:
    from ebbnet.model.findings import OTHER
    from ebbnet.model.names import listing

    for warning in lesson.warnings[:MOST_SHOWN]:
        say(f"warning: {warning}")
    if waiting := lesson.assembler.joiner.open:
        say(f"{waiting:,} cases were still open at the end, and were not learned")
    if other_fields:
        say(f"ignored, as they are not variables: {listing(other_fields)}")
    if unnamed := [f"{name} ({uses:,})" for name, uses in (+lesson.unnamed_values).most_common()]:
        say(f"values with no state of their own were learned as {OTHER}: {listing(unnamed)}")
    if approximate := lesson.learner.scores().approximate_cases:
        say(f"{approximate:,} cases were too costly to propagate exactly, and were approximated")
    if lesson.counts["learned"] and (uninformed := lesson.learner.uninformed()):
        say(f"the cases say nothing about the tables of {listing(uninformed)}")


def _show(report: dict[str, Any], out: Path | None) -> None:
    counts = (f"{report[outcome]:,} {outcome}" for outcome in ("learned", "duplicate", "rejected"))
    typer.echo(", ".join(counts) + (f"; saved {out}\n" if out else "\n"))
    heading = ["memory", "log loss"]
    for target in report["memories"][0]["targets"]:
        heading += [f"{target}: log loss", "Brier", "accuracy"]
    show_rows([heading, *map(_score_row, report["memories"])])
    if alarms := report["alarms"][-MOST_SHOWN:]:
        typer.echo(f"\nDrift alarms, the last {len(alarms)} of {report['alarm_count']:,}:")
        rows = [(alarm["variable"], alarm["case"], alarm["since"]) for alarm in alarms]
        show_rows([("table", "raised at case", "changed near case"), *rows])


def _score_row(scores: dict[str, Any]) -> list[str]:
    means = [scores["mean_log_loss"]]
    for target in scores["targets"].values():
        means += [target["mean_log_loss"], target["mean_brier"], target["accuracy"]]
    return [scores["memory"], *("-" if mean is None else f"{mean:.4f}" for mean in means)]
