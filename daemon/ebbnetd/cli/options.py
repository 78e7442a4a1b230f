"""Arguments and options that several commands take. None means "not given": see the settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

NetworkFile = Annotated[
    Path,
    Argument(metavar="NETWORK", help="A network file, in any supported format, gzipped or not."),
]
CaseFile = Annotated[
    Path,
    Argument(
        metavar="CASES",
        allow_dash=True,
        help="CSV, TSV or JSON Lines, gzipped or not; - for standard input.",
    ),
]
Encoding = Annotated[
    str, Option("--encoding", metavar="NAME", help="Of the case file, such as cp1252 or utf-16.")
]
Config = Annotated[Path | None, Option("--config", metavar="FILE", help="A TOML settings file.")]
Name = Annotated[str | None, Option("--name", metavar="MODEL", help="The model's name.")]
Broker = Annotated[
    str | None,
    Option(
        "--broker",
        metavar="URL",
        help="mqtt://host:port or kafka://host:port[,host:port]. Default: the embedded broker.",
    ),
]
State = Annotated[
    Path | None,
    Option("--state", metavar="DIR", help="The model's state folder; its daemon may be stopped."),
]
Key = Annotated[str | None, Option("--key", metavar="KEY", help="One key of a keyed model.")]
Version = Annotated[
    int | None,
    Option("--version", metavar="N", help="A stored version. Default: the present one."),
]
Timeout = Annotated[
    float, Option("--timeout", metavar="SECONDS", min=0, help="How long to bear a silent daemon.")
]
Mode = Annotated[
    str | None,
    Option("--mode", metavar="MODE", help="fading (the default), accumulating, fixed or auto."),
]
Ess = Annotated[
    float | None,
    Option("--ess", metavar="CASES", help="How many cases each starting row is worth."),
]
Mss = Annotated[
    float | None,
    Option("--mss", metavar="CASES", help="The most cases that a fading row remembers."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
