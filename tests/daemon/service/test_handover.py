import pytest

from ebbnet import Cases
from ebbnetd.service.writing.handover import hand_over, tables_of, take_over
from ebbnetd.store.errors import Damaged
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.journal import CaseBatch
from tests.daemon.harness import GARDEN, Run, same_bits
from tests.daemon.service.test_recovery import CASES, learned


def read_on(run, offset, until):
    """Message `n` of a partition holds 100 cases."""
    for message in range(offset, until):
        numbers = range(100 * message, 100 * message + 100)
        batch = CaseBatch(Cases(CASES[numbers]), list(map(str, numbers)))
        run.folder.journal.append(batch, 0, {"cases:0": message + 1})


@pytest.mark.parametrize("slices", [0, 1, 4, 100])
def test_the_next_owner_goes_on_from_any_point(tmp_path, slices):
    with Run(tmp_path / "first", mss=50) as first:
        read_on(first, 0, 5)
        for _ in range(slices):
            if first.writer.has_cases:
                first.writer.learn_slice()
        whole, tables = hand_over(first.writer), hand_over(first.writer, whole=False)
        cases = first.writer.ledger.learners.cases
    assert same_bits(
        tables_of(GARDEN, tables).snapshot(None), learned(CASES[:cases], mss=50).snapshot()
    )
    with Run(tmp_path / "second") as stale:
        stale.learn(CASES[:7])
    with StateFolder(tmp_path / "second") as folder:
        with pytest.raises(Damaged):
            take_over(folder, whole[:-1])
        take_over(folder, whole)
    with Run(tmp_path / "second", mss=50) as second:
        read_on(second, second.folder.journal.tip.offsets["cases:0"], 8)
        second.learn(CASES[:10], range(10))
        assert second.writer.view.totals == (800, 10, 0, 0, 0)
        assert same_bits(second.snapshot(), learned(CASES[:800], mss=50).snapshot())
