"""`ebbnet sample`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from ebbnetd.cli import options

BATCH_VALUES = 1_000_000


def sample(
    network: options.NetworkFile,
    cases: Annotated[int, Option("--cases", "-n", metavar="N", min=0, help="How many.")] = 1000,
    missing: Annotated[
        float, Option(metavar="SHARE", min=0, max=1, help="The chance that a value is left out.")
    ] = 0.0,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="For the same cases again.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .tsv or .jsonl file, or .gz. Default: print them."),
    ] = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="csv, tsv or jsonl. Default: by --out, else csv.")
    ] = None,
) -> None:
    """Draw random cases from a network."""
    import numpy as np

    from ebbnet import load
    from ebbnet.formats.cases.writing import case_text
    from ebbnet.formats.files import replacing, suffix

    model, random = load(network), np.random.default_rng(seed)
    size = max(BATCH_VALUES // len(model.variables), 1000)
    batches = (
        model.sample(min(size, cases - start), seed=int(random.integers(2**63)), missing=missing)
        for start in range(0, cases, size)
    )
    out = None if out == Path("-") else out
    format = format or (out and suffix(out).removeprefix(".")) or "csv"
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as file:
        file.writelines(case_text(model, batches, format))
        file.flush()
