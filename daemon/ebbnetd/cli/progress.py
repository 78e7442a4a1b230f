"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ebbnet.formats.cases import CaseFile, Records, Table


def reading(file: "CaseFile") -> Generator["Table | Records", None, None]:
    """The file's batches. Close the iterator if it is left early, to take the bar away."""
    if not sys.stderr.isatty():
        yield from file
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=file.size)
        for batch in file:
            yield batch
            bar.update(task, completed=file.position)
