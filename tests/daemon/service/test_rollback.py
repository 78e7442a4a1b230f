"""A rollback gives the tables of a learner that never saw the cases taken back."""

import random

import numpy as np
import pytest

from ebbnet import Learner
from ebbnetd.protocol.replies import UnknownVersion
from ebbnetd.store.retention import Retention
from tests.daemon.harness import GARDEN, Run, same_bits
from tests.daemon.service.test_recovery import CASES, damage, learned


def test_going_back_makes_a_new_version_and_keeps_the_settings(tmp_path):
    with Run(tmp_path) as run:
        run.learn(CASES[:100])
        good = run.control("snapshot")["version"]
        run.learn(CASES[100:200])
        run.control("set", mss=20, ess=2)
        assert run.control("rollback", version=good)["version"] == 202
        assert same_bits(run.snapshot(), learned(CASES[:100]).snapshot())
        run.learn(CASES[200:300])
    expected = learned(CASES[:100])
    expected.configure(mss=20)
    expected.learn(CASES[200:300])
    with Run(tmp_path) as run:
        assert same_bits(run.snapshot(), expected.snapshot())


def test_relearning_passes_over_duplicates_and_repeats_settings(tmp_path):
    with Run(tmp_path) as run:
        run.learn(CASES[:100], range(100))
        run.control("snapshot")
        run.learn(CASES[100:200], range(100, 200))
        run.learn(CASES[50:250], range(50, 250))
        run.writer.finish()
        run.control("set", mss=30)
        run.learn(CASES[240:300], range(240, 300))
        run.control("rollback", without=[121, 140])
        expected = learned(CASES[np.r_[:120, 140:250]])
        expected.configure(mss=30)
        expected.learn(CASES[250:300])
        assert same_bits(run.snapshot(), expected.snapshot())
        # Only the cases that were taken back may be sent again.
        run.learn(CASES[:300], range(300))
        expected.learn(CASES[120:140])
        assert same_bits(run.snapshot(), expected.snapshot())
        damage(run, "parts", "state IN (SELECT id FROM states WHERE version = 462)")
    with Run(tmp_path) as run:
        assert run.incidents == ["checkpoint_damaged"]
        assert same_bits(run.snapshot(), expected.snapshot())


def test_undoing_a_rollback_makes_its_cases_duplicates_again(tmp_path):
    with Run(tmp_path) as run:
        run.learn(CASES[:100], range(100))
        run.control("rollback", version=0)
        run.control("rollback", version=100)
        run.learn(CASES[:100], range(100))
        assert same_bits(run.snapshot(), learned(CASES[:100]).snapshot())


@pytest.mark.parametrize("seed", range(5))
def test_rollbacks_in_any_order(tmp_path, seed):
    chance, sent = random.Random(seed), 0
    held, stored = {}, {0: {}}  # the cases in the model, by the version that each made
    for _ in range(6):
        with Run(tmp_path) as run:
            for step in chance.choices(["learn", "learn", "snapshot", "back", "without"], k=5):
                now = run.writer.view.version
                if step == "learn" or now == 0:
                    run.learn(CASES[sent : sent + 20])
                    held, sent = held | {now + 1 + n: sent + n for n in range(20)}, sent + 20
                elif step == "snapshot":
                    stored[run.control("snapshot")["version"]] = held
                elif step == "back":
                    stored[now], version = held, chance.choice(list(stored))
                    run.control("rollback", version=version)
                    held = stored[version]
                else:
                    first = chance.randint(1, now)
                    run.control("rollback", without=[first, first + 15])
                    held = {v: case for v, case in held.items() if not first <= v <= first + 15}
                assert same_bits(run.snapshot(), learned(CASES[list(held.values())]).snapshot())


def test_what_cannot_be_reached_is_refused_with_a_way_forward(tmp_path):
    with Run(tmp_path, keep=Retention(journal_mb=1e-6, ids=10)) as run:
        for start in range(0, 500, 100):
            run.learn(CASES[start : start + 100])
            run.writer.finish()
        with pytest.raises(UnknownVersion, match="journal no longer reaches"):
            run.control("rollback", without=[50, 60])
        with pytest.raises(UnknownVersion, match="nearest that are: 0, 100"):
            run.control("rollback", version=7)
        with pytest.raises(ValueError, match="none of the versions 1 to 500"):
            run.control("rollback", without=[600, 700])
        assert run.writer.view.version == 500
        run.control("rollback", version=0)
        assert same_bits(run.snapshot(), Learner(GARDEN).snapshot())


def test_a_version_that_is_thinned_out_while_it_is_read_is_not_called_damaged(tmp_path):
    with Run(tmp_path) as run:
        run.learn(CASES[:10])
        stored = run.writer.keeper.find(run.control("snapshot")["version"])
        run.folder.archive.delete([stored])
        with pytest.raises(UnknownVersion, match="version 10 is not stored"):
            run.writer.keeper.learners_of(stored)
