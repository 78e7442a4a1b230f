import sqlite3
from dataclasses import replace

import numpy as np
import pytest

from ebbnet import Cases, Network, Node
from ebbnetd.store.archive import PART_BYTES, Stored
from ebbnetd.store.errors import CannotWrite, Damaged, InUse, StateError
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.journal import CaseBatch
from ebbnetd.store.networks import differences, network_state, restore_network, unchanged_tables
from ebbnetd.store.packing import OnDemand, pack, unpack
from ebbnetd.store.retention import Retention, surplus
from tests.daemon.networks import garden


@pytest.fixture
def folder(tmp_path):
    with StateFolder(tmp_path) as folder:
        yield folder


def batch(count, code=1):
    return CaseBatch(Cases(np.full((count, 4), code, np.int32)), [f"c{n}" for n in range(count)])


def test_packing_changes_no_bit():
    arrays = [
        np.array([0.1, np.nan, -np.inf, 5e-324]),
        np.arange(12, dtype=np.uint8).reshape(3, 4)[:, ::2],
        np.empty((0, 3), np.int32),
        np.array(True),
        np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")]),
    ]
    back = unpack(pack({"arrays": arrays, 3: [None, np.float64(0.1), "é"]}))
    assert back[3] == [None, 0.1, "é"]
    for before, after in zip(arrays, back["arrays"], strict=True):
        assert (after.dtype, after.shape) == (before.dtype, before.shape)
        assert after.tobytes() == before.tobytes() and after.flags.writeable


@pytest.mark.parametrize("code", [-1, 127, 128, 29_999, -129, -40_000])
def test_the_journal_returns_every_code(folder, code):
    folder.journal.append(batch(2, code), 0, {})
    codes = folder.journal.read(0).batch.cases.codes
    assert codes.dtype == np.int32 and (codes == code).all()


def test_cases_and_offsets_are_stored_together_or_not_at_all(tmp_path):
    with StateFolder(tmp_path) as folder:
        folder.journal.append(batch(3), 1, {"t:0": 4})
        folder.journal.append(batch(0), 2, {"t:1": 2})
        with folder.database.transaction() as sql:
            sql.execute("PRAGMA max_page_count = 1")  # SQLite's own "disk is full"
        with pytest.raises(CannotWrite, match="full"):
            folder.journal.append(batch(50_000), 5, {"t:0": 9})
        assert folder.journal.tip.position == 3
    with StateFolder(tmp_path) as folder:
        tip = folder.journal.tip
        assert (tip.position, tip.refused, tip.offsets) == (3, 3, {"t:0": 4, "t:1": 2})
        assert folder.journal.read(2).batch.ids == ["c0", "c1", "c2"]


def test_trimming_keeps_what_a_checkpoint_needs(folder):
    for _ in range(10):
        folder.journal.append(batch(100), 0, {})
    folder.journal.trim(keep_bytes=10**6, position=1000, version=1000)
    assert folder.journal.first_position == 0
    folder.journal.trim(keep_bytes=0, position=450, version=450)
    assert folder.journal.first_position == 400
    folder.journal.trim(folder.journal.tip.bytes // 4, position=1000, version=1000)
    assert folder.journal.first_position == 700


def test_one_flipped_byte_in_a_large_state_is_found(folder):
    numbers = np.random.default_rng(0).random(PART_BYTES // 3)
    folder.archive.save("version", {"numbers": numbers}, 7)
    stored = folder.archive.find("version", 7)
    assert (folder.archive.load(stored)["numbers"] == numbers).all()
    with folder.database.transaction() as sql, sql.blobopen("parts", "body", 3) as blob:
        blob[100] ^= 1
    with pytest.raises(Damaged, match="version 7"):
        folder.archive.load(stored)


@pytest.mark.parametrize("size", [0, 5, PART_BYTES // 8, PART_BYTES // 3])
def test_arrays_are_the_same_when_read_on_demand(folder, size):
    numbers = np.arange(size) / 7
    state = {"odd": np.arange(3, dtype="u1"), "numbers": numbers, "deep": [{"last": numbers[1:]}]}
    folder.archive.save("version", state, 7)
    read = OnDemand(folder.archive.outline(folder.archive.find("version", 7)))
    np.testing.assert_equal(dict(read), state)


def test_a_folder_has_one_holder_and_a_lasting_name(tmp_path):
    with StateFolder(tmp_path) as first:
        name = first.reader
        with pytest.raises(InUse, match=r"in use by process \d+"):
            StateFolder(tmp_path)
    with StateFolder(tmp_path) as second:
        assert second.reader == name


def test_a_newer_format_and_a_foreign_file_are_refused(tmp_path):
    with sqlite3.connect(tmp_path / "state.db") as connection:
        connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(StateError, match="format 99"):
        StateFolder(tmp_path)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/state.db").write_bytes(b"not a database" * 100)
    with pytest.raises(Damaged, match="backup"):
        StateFolder(tmp_path / "other")


def test_thinning_keeps_the_recent_past_dense_and_the_pinned():
    kept, retention = [], Retention(versions=20)
    for time in range(3000):
        kept.append(Stored(time, "version", time, 0, 0, time, "", time == 777, None, 10, 0))
        dropped = surplus(kept, retention)
        kept = [stored for stored in kept if stored not in dropped]
    ages = [2999 - stored.version for stored in kept if not stored.pinned]
    assert len(ages) == 20 and 777 in [stored.version for stored in kept]
    for youngest, oldest in [(0, 0), (1, 9), (10, 99), (100, 999), (1000, 2999)]:
        assert any(youngest <= age <= oldest for age in ages)
    assert len(surplus(kept, Retention(versions_mb=55e-6))) == 15


def test_a_change_of_states_changes_the_childrens_tables_too():
    old = garden()
    assert not differences(old, restore_network(unpack(pack(network_state(old)))))
    nodes = {name: old.node(name) for name in old.variables}
    nodes["Sprinkler"] = replace(nodes["Sprinkler"], states=["off", "on"])
    nodes["Heat"] = Node("Wind", ["calm", "gale"])
    new = Network(nodes.values())
    assert unchanged_tables(old, new) == ["Rain"]
    assert differences(old, new) == {
        "added": ["Wind"],
        "removed": ["Heat"],
        "changed": ["Sprinkler", "Grass"],
    }


def test_a_save_that_is_cut_short_spares_the_state_before(folder):
    folder.archive.save("checkpoint", {"numbers": np.arange(3)}, 7)
    with folder.database.transaction() as sql:
        sql.execute("PRAGMA max_page_count = 700")  # room for the first commit of parts only
    with pytest.raises(CannotWrite):
        folder.archive.save("checkpoint", {"numbers": np.zeros(2_000_000)}, 7)
    (stored,) = folder.archive.all("checkpoint")
    assert folder.archive.load(stored)["numbers"].tolist() == [0, 1, 2]
    assert folder.database.rows("SELECT count(*) FROM parts") == [(9,)]
    folder.archive.save("version", {}, 8)
    assert folder.database.rows("SELECT count(*) FROM parts") == [(2,)]
