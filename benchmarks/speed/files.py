"""Reading files: networks beside pyAgrum, and cases beside `Learner.learn` on an array.

python -m benchmarks.speed files [networks] [cases] [frames] [NETWORK...]
"""

import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas
import polars
import pyagrum as gum

import ebbnet
from benchmarks import spare_formats
from benchmarks.speed.start import command, quickest
from benchmarks.speed.table import speed
from benchmarks.support import load, network_path
from ebbnet.formats.cases.writing import case_text

SMALL_AND_LARGE = ("alarm", "pathfinder")
ROWS = 1_000_000
# Neither pyAgrum nor pgmpy reads these, so pyAgrum gets the same network in the nearest format.
STAND_INS = {"dne": "net", "dsc": "bif"}


def lines(*arguments):
    parts = {"networks": networks, "cases": cases, "frames": frames}
    names = [name for name in arguments if name not in parts]
    with tempfile.TemporaryDirectory() as folder:
        for part in [part for part in parts if part in arguments] or parts:
            yield from parts[part](Path(folder), names)


def networks(folder, names):
    for name in names or SMALL_AND_LARGE:
        paths = _in_each_format(name, folder)
        for format, path in paths.items():
            read = STAND_INS.get(format, format)
            ours, theirs = quickest(ebbnet.load, path), quickest(gum.loadBN, str(paths[read]))
            peer = "pyAgrum" if read == format else f"pyAgrum on {read.upper()}"
            yield speed(f"Load {name} as {format.upper()}", ours, peer, theirs)


def cases(folder, names):
    """The command's time is whole, from its start to the saved network."""
    for name in names or ["alarm"]:
        for missing, targets in ((0, {"csv": 0.5}), (0.3, {"csv": 0.5, "jsonl": None})):
            codes, path = load(name).sample(ROWS, seed=1, missing=missing), folder / "cases"
            array = _learning(name, codes)
            for format, target in targets.items():
                with path.open("wb") as file:
                    file.writelines(case_text(load(name), np.array_split(codes, 100), format))
                learn = ("learn", network_path(name), path, "--out", folder / "learned.net")
                work = f"`ebbnet learn`, 1M rows of {name}, {format.upper()}, {missing:.0%} missing"
                yield speed(work, quickest(command, *learn, seconds=6), "an array", array, target)


def frames(_, names):
    for name in names or ["alarm"]:
        network = load(name)
        codes = network.sample(ROWS // 5, seed=1, missing=0.3)
        columns = {
            variable: np.array([*network.states(variable), None], object)[column].tolist()
            for variable, column in zip(network.variables, codes.T, strict=True)
        }
        array = _learning(name, codes)
        for library in (pandas, polars):
            work = f"`learn` on a {library.__name__} frame of {name}, 30% missing"
            yield speed(work, _learning(name, library.DataFrame(columns)), "an array", array)


def _learning(name, cases):
    ebbnet.Learner(load(name)).learn(cases[:10])
    return quickest(lambda: ebbnet.Learner(load(name)).learn(cases), seconds=4)


def _in_each_format(name, folder):
    formats = ("bif", "net", "xdsl", "xmlbif", "dne", "dsc", "uai")
    paths = {format: folder / f"{name}.{format.replace('xmlbif', 'bifxml')}" for format in formats}
    paths["bif"].write_bytes(gzip.decompress(network_path(name).read_bytes()))
    for format in ("net", "xdsl"):
        ebbnet.save(load(name), paths[format])
    gum.saveBN(gum.loadBN(str(paths["bif"])), str(paths["xmlbif"]))
    for format in ("dne", "dsc", "uai"):
        paths[format].write_text("\n".join(getattr(spare_formats, format)(load(name))) + "\n")
    return paths
