"""Reading files: networks beside pyAgrum, and `ebbnet learn` beside `Learner.learn` on an array.

python -m benchmarks.files [networks] [cases] [start]
"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import pyagrum as gum

import ebbnet
from benchmarks.support import load, network_path, timed
from ebbnet.formats.cases.writing import case_text

ROWS = 1_000_000


def best(function, *arguments, runs=3):
    return min(timed(function, *arguments)[0] for _ in range(runs))


def command(*arguments):
    line = [sys.executable, "-m", "ebbnetd", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


def networks(folder):
    print(f"{'':18}{'load ms':>10}{'pyAgrum':>10}{'ratio':>8}{'save ms':>10}")
    for name in ("alarm", "pathfinder", "barley", "link", "diabetes"):
        for format in ("bif", "net", "xdsl"):
            path = folder / f"{name}.{format}"
            saving = best(ebbnet.save, load(name), path, runs=1)
            if format == "bif":
                path.write_bytes(gzip.decompress(network_path(name).read_bytes()))
            ours, theirs = best(ebbnet.load, path), best(gum.loadBN, str(path))
            print(
                f"{path.name:18}{ours * 1e3:10.1f}{theirs * 1e3:10.1f}{theirs / ours:7.1f}x"
                f"{saving * 1e3:10.1f}"
            )


def cases(folder):
    """The command's time is given whole, and without that of learning a file of one case."""
    network, source = load("alarm"), network_path("alarm")
    path = folder / "cases.csv"
    path.write_text("HR\nLOW\n")
    start_up = best(command, "learn", source, path, runs=2)
    print(f"start-up {start_up:.2f} s")
    print(f"{'alarm, 1M rows':18}{'array s':>10}{'learn s':>10}{'ratio':>8}{'less start-up':>15}")
    for missing in (0, 0.3):
        codes = network.sample(ROWS, seed=1, missing=missing)
        with path.open("wb") as file:
            parts = (codes[at : at + 50_000] for at in range(0, ROWS, 50_000))
            file.writelines(case_text(network, parts, "csv"))
        ebbnet.Learner(network).learn(codes[:10])
        array = best(ebbnet.Learner(network).learn, codes, runs=1)
        whole = best(command, "learn", source, path, "--out", folder / "out.net", runs=1)
        print(
            f"{f'{missing:.0%} missing':18}{array:10.2f}{whole:10.2f}{array / whole:7.2f}x"
            f"{array / (whole - start_up):14.2f}x"
        )


def start(_):
    print(f"ebbnet --help: {best(command, '--help', runs=5):.3f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (networks, cases, start)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
