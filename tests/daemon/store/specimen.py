"""Makes the state folders that every later release must open, in the present format.

python -m tests.daemon.store.specimen

Run it after raising `FORMAT`. Never replace the folders of a format that has been released.
"""

import gzip
import json
import tempfile
from pathlib import Path

from ebbnet import Network, Node
from ebbnetd.assembly.gathering import Gatherer
from ebbnetd.assembly.settings import Assembly
from ebbnetd.protocol.limits import Limits
from ebbnetd.service.writing.handover import hand_over
from ebbnetd.store.folder import DATABASE
from ebbnetd.store.format import FORMAT
from tests.daemon.harness import Run

FORMATS = Path(__file__).with_name("formats")
KINDS = {"plain": False, "keyed": True}
LAWN = Network(
    [
        Node("Rain", ["yes", "no"], table=[0.25, 0.75]),
        Node("Grass", ["wet", "dry"], ["Rain"], [[0.75, 0.25], [0.5, 0.5]]),
        Node("Wind", ["calm", "gale"], table=[0.5, 0.5]),
    ],
    "lawn",
)
SETTINGS = {
    "mode": "accumulating",
    "ess": 4,
    "targets": ["Grass"],
    "variables": {"Wind": {"mode": "auto"}},
}


def opened(path, keyed):
    return Run(path, LAWN, keyed=keyed, **SETTINGS)


def case(name, rain=None, grass=None, **more):
    return {"_id": name, "Rain": rain, "Grass": grass, **more}


def journal(run, key, *cases):
    keyed = run.writer.ledger.learners.keyed
    gatherer = Gatherer(LAWN.vocabulary, (), Assembly(), keyed, Limits())
    decoded = gatherer.decoder.decode([json.dumps(cases).encode()])
    batch = gatherer.batch(decoded, 1.7e9, [key] * len(cases) if keyed else None)
    position = run.folder.journal.tip.position + len(cases)
    run.folder.journal.append(batch, 0, {"cases:0": position})


def learn(run, key, *cases):
    journal(run, key, *cases)
    run.writer.catch_up()


def live_through(run, keyed):
    """The comments give versions."""
    run.folder.database.set_fact("reader", "ebbnet-specimen")
    learn(run, "a", case(1, "yes", "wet"), case(2, "yes", "wet"), case(1, "yes", "wet"))  # 1 to 3
    learn(run, "b", case(3, "no", "dry", Wind={"calm": 1, "gale": 0.5}))  # 4
    run.control("snapshot", note="good")
    learn(run, "a", case(4, "no", "wet"), case(5, "no", "wet"))  # 5, 6
    run.control("rollback", without=[5, 5], id="undo")  # 7
    run.control("set", mss=77, **{"key": "b"} if keyed else {"baseline": 4})  # 8
    learn(run, "a", case(6, "yes", _open=True), case(7, "no", _open=True))  # 9, 10
    learn(run, "a", case(6, grass="dry"))  # 11
    run.writer.finish()
    # The rest is in the journal alone, and the last of it has not been learned.
    learn(run, "b", case(8, "yes", "dry"), case(9, "yes", _open=True))  # 12, 13
    run.control("set", score_every=3)  # 14
    journal(run, "a", case(10, "no", "dry"))  # 15


def make(keyed):
    """The files' contents, by their names."""
    with tempfile.TemporaryDirectory() as name:
        with opened(Path(name), keyed) as run:
            live_through(run, keyed)
            handed_over = hand_over(run.writer)
        return {DATABASE: Path(name, DATABASE).read_bytes(), "handover": handed_over}


if __name__ == "__main__":
    for kind, keyed in KINDS.items():
        folder = FORMATS / str(FORMAT) / kind
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in make(keyed).items():
            (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))
