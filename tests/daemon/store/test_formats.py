"""A folder of every format that was ever released opens whole, and goes on learning.

`specimen.py` tells what each has been through. Its cases are complete and it never forgets, so its
counts are the starting ones plus a tally.
"""

import gzip
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from ebbnetd.service.stopped import StoppedModel
from ebbnetd.service.writing import handover
from ebbnetd.store.errors import StateError
from ebbnetd.store.folder import DATABASE, StateFolder
from ebbnetd.store.format import FORMAT
from ebbnetd.store.packing import unpack
from tests.daemon.store.specimen import FORMATS, KINDS, LAWN, case, learn, make, opened

START = np.array([[3, 1], [2, 2]])  # of Grass: wet and dry, with rain and without
every_folder = pytest.mark.parametrize("number", range(1, FORMAT + 1))
pytestmark = pytest.mark.parametrize("kind", KINDS)


def kept(number, kind, name):
    return gzip.decompress((FORMATS / str(number) / kind / f"{name}.gz").read_bytes())


def assert_tallies(tables, kind, **by_key):
    for key, tally in by_key.items() if KINDS[kind] else [(None, np.sum([*by_key.values()], 0))]:
        snapshot = tables.snapshot(key)
        counts = snapshot.table("Grass") * snapshot.ess("Grass")[:, None]
        np.testing.assert_allclose(counts, START + tally, rtol=1e-12)


def assert_goes_on(run, kind):
    run.writer.catch_up()
    view, learners = run.writer.view, run.writer.ledger.learners
    assert not run.incidents
    assert (view.version, view.totals.duplicate, view.assembly["open"]) == (15, 1, 2)
    assert run.folder.journal.tip.offsets == {"cases:0": 12}
    assert (learners.settings("b")["mss"], learners.settings("b")["score_every"]) == (77, 3)
    assert run.control("rollback", without=[5, 5], id="undo")["repeated"]
    assert_tallies(view.tables, kind, a=[[2, 1], [1, 1]], b=[[0, 1], [0, 1]])
    # A duplicate, an id that was taken back, and the ends of the two open cases.
    learn(run, "a", case(2, "no", "dry"), case(4, "yes", "wet"), case(7, grass="wet"))
    learn(run, "b", case(9, grass="wet"))
    assert_tallies(run.writer.view.tables, kind, a=[[3, 1], [2, 1]], b=[[1, 1], [0, 1]])


@every_folder
def test_a_folder_goes_on_and_can_still_be_rolled_back(tmp_path, number, kind):
    (tmp_path / DATABASE).write_bytes(kept(number, kind, DATABASE))
    with opened(tmp_path, KINDS[kind]) as run:
        assert run.folder.reader == "ebbnet-specimen"
        assert_goes_on(run, kind)
        run.control("rollback", without=[2, 2])
        assert_tallies(run.writer.view.tables, kind, a=[[2, 1], [2, 1]], b=[[1, 1], [0, 1]])
        run.control("rollback", version=6)
        assert_tallies(run.writer.view.tables, kind, a=[[2, 0], [2, 0]], b=[[0, 0], [0, 1]])


@every_folder
def test_the_commands_read_every_stored_version(tmp_path, number, kind):
    (tmp_path / DATABASE).write_bytes(kept(number, kind, DATABASE))
    with StateFolder(tmp_path) as folder:
        ask, key = StoppedModel(folder, pytest.fail).control, "a" if KINDS[kind] else None
        versions = ask("versions")["versions"]
        assert [(v["version"], v["note"]) for v in versions if v["pinned"]] == [
            (0, None),
            (4, "good"),
        ]
        tables = (ask("table", variable="Grass", key=key, version=v["version"]) for v in versions)
        with_rain = {table["version"]: table["ess"][0] for table in tables}
    assert with_rain == pytest.approx({0: 4, 4: 6, 6: 6, 7: 6, 11: 7})


@every_folder
def test_a_model_that_was_handed_over_goes_on(tmp_path, number, kind):
    with StateFolder(tmp_path) as folder:
        handover.take_over(folder, kept(number, kind, "handover"))
    with opened(tmp_path, KINDS[kind]) as run:
        assert_goes_on(run, kind)


def test_a_model_from_a_later_release_is_refused(kind, monkeypatch):
    monkeypatch.setattr(handover, "FORMAT", FORMAT + 1)
    with pytest.raises(StateError, match=f"format {FORMAT + 1}.*upgrade"):
        handover.tables_of(LAWN, make(KINDS[kind])["handover"])


def shape(tree):
    """Names and types, and the values of any format numbers."""
    if isinstance(tree, dict):
        return {name: value if name == "format" else shape(value) for name, value in tree.items()}
    if isinstance(tree, np.ndarray):
        return tree.dtype, tree.shape[1:]
    return list(map(shape, tree)) if isinstance(tree, list) else type(tree)


def layout(path, data):
    path.write_bytes(data)
    with closing(sqlite3.connect(path)) as sql:
        tables = dict(sql.execute("SELECT name, sql FROM sqlite_schema"))
        bodies = {
            name: [shape(unpack(body)) for (body,) in sql.execute(f"SELECT body FROM {name}")]
            for name, definition in tables.items()
            if "body BLOB" in (definition or "")
        }
    assert all(bodies.values())
    return tables, bodies


def test_what_is_stored_changes_only_with_its_number(tmp_path, kind):
    """If this fails, see `ebbnetd.store.format`."""
    now, then = make(KINDS[kind]), kept(FORMAT, kind, DATABASE)
    assert layout(tmp_path / "now", now[DATABASE]) == layout(tmp_path / "then", then)
    assert shape(unpack(now["handover"])) == shape(unpack(kept(FORMAT, kind, "handover")))
