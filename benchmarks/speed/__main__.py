"""The table that `make bench` prints. Each section is a module here whose `lines` yields its lines.

python -m benchmarks.speed [SECTION [ARGUMENT...]]
"""

import importlib
import subprocess
import sys

from benchmarks.speed.table import HEADER, RULE

SECTIONS = (
    *("learning", "options", "queries", "scaling", "start"),
    *("files", "snapshots", "assembly", "daemon"),
)


def run_section(name, *arguments):
    for line in importlib.import_module(f"benchmarks.speed.{name}").lines(*arguments):
        print(line, flush=True)


def run_all():
    """A process for each section, so that none inherits another's heap or threads."""
    print(HEADER, RULE, sep="\n", flush=True)
    for name in SECTIONS:
        subprocess.run([sys.executable, "-m", "benchmarks.speed", name], check=True)


if __name__ == "__main__":
    run_section(*sys.argv[1:]) if sys.argv[1:] else run_all()
