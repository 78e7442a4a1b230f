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
