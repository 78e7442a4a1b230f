import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ebbnet import Cases
from ebbnetd.learning.once import learn_once
from ebbnetd.learning.recent_ids import RecentIds, digests_of
from ebbnetd.store.journal import CaseBatch

STREAMS = st.lists(st.tuples(st.sampled_from(["", *"abcdefgh"]), st.booleans()), max_size=40)


def obviously(stream, capacity):
    window = []
    for name, possible in stream:
        if name and name in window[-capacity:]:
            yield "duplicate"
        else:
            window += [name if possible else None] * bool(name)
            yield "learned" if possible else "impossible"


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(STREAMS, st.integers(1, 9), st.integers(1, 40))
def test_outcomes_depend_on_neither_batches_nor_restarts(stream, capacity, size):
    ids, outcomes = RecentIds(capacity), []
    for start in range(0, len(stream), size):
        names, possible = zip(*stream[start : start + size], strict=True)
        batch = CaseBatch(Cases(np.array(possible, np.int32)[:, None]), list(names))
        flags = learn_once(batch, ids, lambda some: np.where(some.cases.codes[:, 0], -1, -np.inf))
        outcomes += np.select(flags, ["duplicate", "impossible"], "learned").tolist()
        ids = RecentIds(**ids.state())
    assert outcomes == list(obviously(stream, capacity))


def test_digests_tell_ids_and_keys_apart():
    names = [f"run-{number}" for number in range(200_000)] + ["é", "e", "\0", "\0\0", "😀"]
    assert len(set(digests_of(names).tolist())) == len(names)
    assert len(set(digests_of(["1", "1", "b1"], ["ab", "ac", "a"]).tolist())) == 3


def test_digests_stay_as_stored_checkpoints_have_them():
    def mix(bits):
        bits = (bits + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    assert digests_of(["a7", ""]).tolist() == [mix(mix(mix(1 + 2) ^ ord("a")) ^ ord("7")), 0]
