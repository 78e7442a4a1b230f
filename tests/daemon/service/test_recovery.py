"""After a crash at any step, a model is what it would have been."""

import random
from dataclasses import replace

import numpy as np
import pytest

from ebbnet import Learner, Network, Node
from ebbnetd.protocol.replies import Reject
from ebbnetd.store.errors import Damaged, Mismatch
from ebbnetd.store.retention import Retention
from tests.daemon.harness import GARDEN, Run, same_bits
from tests.daemon.networks import IMPOSSIBLE

CASES = GARDEN.sample(4000, seed=1, missing=0.25)
CASES = CASES[CASES.max(axis=1) >= 0][:3000]
NEVER = GARDEN.vocabulary.encode([IMPOSSIBLE], print).codes


def learned(cases, **settings):
    learner = Learner(GARDEN, **settings)
    learner.learn(cases)
    return learner


def damage(run, table, where):
    with run.folder.database.transaction() as sql:
        assert sql.execute(f"UPDATE {table} SET body = zeroblob(99) WHERE {where}").rowcount


@pytest.mark.parametrize("seed", range(4))
def test_crashes_change_no_bit_and_no_version(tmp_path, seed):
    """Batches are resent, requests overtake a backlog, and checkpoints fall inside batches."""
    chance, sent, changes, shown = random.Random(seed), 0, [], {}
    while sent < len(CASES):
        with Run(tmp_path, mss=50) as run:
            assert run.writer.view.version >= max(shown, default=0)
            for _ in range(chance.randrange(12)):
                step = chance.choice(["send", "send", "slice", "slice", "set", "checkpoint"])
                if step == "send":
                    start, sent = max(sent - chance.randrange(50), 0), min(sent + 100, len(CASES))
                    run.journal(CASES[start:sent], range(start, sent))
                elif step == "slice" and run.writer.has_cases:
                    run.writer.learn_slice()
                elif step == "set":
                    settings = chance.choice([{"mss": 20}, {"mss": 300}, {"ess": 7}])
                    changes.append((run.control("set", **settings)["cases"], settings))
                elif step == "checkpoint":
                    run.writer.keeper.checkpoint_of(run.writer.ledger)()
                    run.writer.keeper.prune(Retention(journal_mb=1e-6))
                run.writer.tend()
                earlier = shown.setdefault(run.writer.view.version, run.snapshot())
                assert same_bits(earlier, run.snapshot())
    expected = Learner(GARDEN, mss=50)
    for cases, settings in [*changes, (len(CASES), {})]:
        expected.learn(CASES[expected.cases : cases])
        expected.configure(**settings)
    with Run(tmp_path, mss=50) as run:
        run.writer.catch_up()
        assert same_bits(run.snapshot(), expected.snapshot())
        assert run.writer.view.totals.learned == len(CASES)


def test_a_pause_and_its_waiting_cases_survive(tmp_path):
    with Run(tmp_path) as run:
        run.learn(CASES[:100])
        run.control("pause")
        run.learn(CASES[100:300])
    with Run(tmp_path) as run:
        run.writer.catch_up()
        assert (run.writer.view.paused, run.snapshot().cases) == (True, 100)
        run.control("resume")
        run.writer.catch_up()
        assert same_bits(run.snapshot(), learned(CASES[:300]).snapshot())


def test_a_request_is_applied_once_for_its_id_across_restarts(tmp_path):
    with Run(tmp_path) as run:
        first = run.control("set", id="a", ess=3)
        run.learn(CASES[:50])
    with Run(tmp_path) as run:
        assert run.control("set", id="a", ess=3) == first | {"repeated": True}
        assert same_bits(run.snapshot(), learned(CASES[:50], ess=3).snapshot())
        with pytest.raises(ValueError, match="another request"):
            run.control("pause", id="a")


def test_a_refused_request_leaves_no_trace(tmp_path):
    with Run(tmp_path) as run:
        with pytest.raises(ValueError, match="mode"):
            run.control("set", ess=3, mode="forgetful")
        run.learn(CASES[:50])
        assert run.writer.view.version == 50
        assert same_bits(run.snapshot(), learned(CASES[:50]).snapshot())


def test_new_flags_apply_from_the_restart_and_keep_the_counts(tmp_path):
    with Run(tmp_path, mss=20, ess=4) as run:
        run.learn(CASES[:200])
    with Run(tmp_path, mode="accumulating", ess=900) as run:
        run.learn(CASES[200:400])
        run.control("set", mode="fixed")
    expected = learned(CASES[:200], mss=20, ess=4)
    expected.configure(mode="accumulating")
    expected.learn(CASES[200:400])
    expected.configure(mode="fixed")
    expected.learn(CASES[400:500])
    with Run(tmp_path, mode="accumulating", ess=900) as run:
        run.learn(CASES[400:500])
        assert same_bits(run.snapshot(), expected.snapshot())


def test_an_impossible_case_is_rejected_again_only_if_that_may_not_have_been_heard(tmp_path):
    with Run(tmp_path) as run:
        run.learn(NEVER, ["x"])
    with Run(tmp_path) as run:
        assert [notice.id for notice in run.notices if isinstance(notice, Reject)] == ["x"]
        run.writer.finish()
    with Run(tmp_path) as run:
        assert not run.notices
        run.learn(np.concatenate([NEVER, CASES[:2]]), ["x", "x", "x"])
        assert run.writer.view.totals == (1, 1, 2, 0, 0)


def test_a_damaged_checkpoint_gives_way_to_an_older_one(tmp_path):
    with Run(tmp_path) as run:
        for start in (0, 100, 200):
            run.learn(CASES[start : start + 100])
            run.writer.finish()
        damage(run, "parts", "state IN (SELECT id FROM states WHERE version > 0)")
    with Run(tmp_path) as run:
        assert run.incidents == ["checkpoint_damaged"] * 2
        assert same_bits(run.snapshot(), learned(CASES[:300]).snapshot())
        damage(run, "parts", "state IN (SELECT id FROM states WHERE kind = 'checkpoint')")
    with pytest.raises(Damaged, match="no checkpoint"):
        Run(tmp_path)


def test_a_damaged_batch_is_reported_and_the_rest_learned(tmp_path):
    with Run(tmp_path) as run:
        for start in (0, 100, 200):
            run.learn(CASES[start : start + 100])
        damage(run, "batches", "start = 100")
    with Run(tmp_path) as run:
        assert run.incidents == ["journal_damaged"]
        assert (run.writer.view.version, run.writer.view.totals.lost) == (300, 100)
        assert same_bits(run.snapshot(), learned(CASES[np.r_[:100, 200:300]]).snapshot())


def test_another_network_is_refused_unless_its_unchanged_tables_are_carried_over(tmp_path):
    rain, sprinkler, grass, _ = map(GARDEN.node, GARDEN.variables)
    edited = replace(sprinkler, table=[[0.5, 0.5], [0.5, 0.5]])
    other = Network([Node("Wind", ["calm", "gale"]), grass, edited, rain])
    with Run(tmp_path, ess=6) as run:
        run.learn(CASES[:100], range(100))
        run.journal(CASES[100:200], range(100, 200))
    with pytest.raises(Mismatch, match=r"added: Wind.*changed: Sprinkler.*--carry-over.* 2 unch"):
        Run(tmp_path, other, ess=6)
    before = learned(CASES[:200], ess=6).snapshot()
    for carry_over in (True, False):
        with Run(tmp_path, other, carry_over, ess=6) as run:
            run.learn(other.sample(5, seed=0), range(5))
            after = run.snapshot()
            assert after.version > 200
            for name in ("Rain", "Grass"):
                np.testing.assert_allclose(after.table(name), before.table(name), rtol=1e-13)
                np.testing.assert_allclose(after.ess(name), before.ess(name), rtol=1e-13)
            assert after.table("Sprinkler").tolist() == edited.table
            assert after.ess("Wind") == pytest.approx(6)
    with Run(tmp_path / "until-version-200", ess=6) as run:
        assert same_bits(run.snapshot(), before)


def test_the_folder_stops_growing(tmp_path):
    keep, sizes = Retention(version_seconds=1e-6, versions=5, journal_mb=0.2, ids=1000), []
    with Run(tmp_path, keep=keep) as run:
        for turn in range(60):
            run.learn(CASES[:2000], range(2000 * turn, 2000 * turn + 2000))
            run.writer.tend()
            sizes.append(run.folder.database.rows("PRAGMA page_count")[0][0])
        assert run.folder.journal.tip.bytes > 1_000_000
        assert sizes[-1] <= 1.2 * sizes[25]
        assert len(run.folder.archive.all("version")) <= 6


def test_no_lost_sector_goes_unnoticed_and_changes_the_tables(tmp_path):
    with Run(tmp_path / "sound") as run:
        for start in range(0, 1500, 300):
            run.writer.finish()
            run.learn(CASES[start : start + 300], range(start, start + 300))
            run.control("set", mss=100 + start)
        expected = run.snapshot()
    sound, outcomes = (tmp_path / "sound/state.db").read_bytes(), set()
    for at in range(0, len(sound), 4096):
        (folder := tmp_path / str(at)).mkdir()
        (folder / "state.db").write_bytes(sound[:at] + bytes(4096) + sound[at + 4096 :])
        try:
            with Run(folder) as run:
                assert same_bits(run.snapshot(), expected) or "journal_damaged" in run.incidents
                outcomes.update(run.incidents)
        except Damaged:
            outcomes.add("refused")
    assert outcomes == {"refused", "checkpoint_damaged", "journal_damaged"}
