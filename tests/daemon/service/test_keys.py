"""Each key of a keyed model is what a learner of its cases alone would be."""

from dataclasses import replace

import numpy as np
import pytest

from ebbnet import Network
from ebbnetd.protocol.limits import Limits
from ebbnetd.service.readings import reading_of
from ebbnetd.store.errors import Mismatch
from tests.brokers.waiting import until
from tests.daemon.harness import GARDEN, Run, live, same_bits
from tests.daemon.service.test_recovery import CASES, learned
from tests.daemon.service.test_service import CASES as BY_NAME

KEYS = ["a", "b", "c"] * 200


def test_keys_keep_apart_their_ids_settings_and_tables_across_a_crash(tmp_path):
    with Run(tmp_path, keyed=True) as run:
        run.control("set", key="b", mss=10)
        run.learn(CASES[:300], np.arange(300) // 3, KEYS[:300])
        run.writer.finish()
        run.learn(CASES[:600], np.arange(600) // 3, KEYS)
    with Run(tmp_path, keyed=True) as run:
        assert same_bits(run.snapshot("a"), learned(CASES[0:600:3]).snapshot())
        assert same_bits(run.snapshot("b"), learned(CASES[1:600:3], mss=10).snapshot())
        assert same_bits(run.snapshot("unseen"), learned(CASES[:0]).snapshot())
    with pytest.raises(Mismatch, match="keyed"):
        Run(tmp_path)


def test_one_key_can_be_rolled_back_and_then_all(tmp_path):
    def holds(**ranges):
        for key, kept in ranges.items():
            own = [case for case in kept if KEYS[case] == key]
            assert same_bits(run.snapshot(key), learned(CASES[own]).snapshot())

    with Run(tmp_path, keyed=True) as run:
        run.learn(CASES[:150], keys=KEYS[:150])
        run.control("snapshot")
        run.learn(CASES[150:300], keys=KEYS[:150])
        run.control("rollback", version=150, key="a")
        run.control("rollback", without=[201, 250], key="b")
        holds(a=range(150), b=np.r_[:200, 250:300], c=range(300))
        run.control("rollback", without=[1, 30])
        holds(a=range(30, 150), b=np.r_[30:200, 250:300], c=range(30, 300))
        run.control("rollback", version=300, key="c")
        run.control("rollback", without=[291, 300])
        holds(a=range(30, 150), b=np.r_[30:200, 250:290], c=range(290))


def test_each_keys_counts_are_carried_over(tmp_path):
    *same, heat = map(GARDEN.node, GARDEN.variables)
    with Run(tmp_path, keyed=True) as run:
        run.learn(CASES[:600], keys=KEYS)
    with Run(tmp_path, Network([*same, replace(heat, table=[1, 1, 1])]), True, True) as run:
        before = learned(CASES[1:600:3]).snapshot()
        assert (run.snapshot("b").table("Grass") == before.table("Grass")).all()
        assert run.snapshot("b").table("Heat").tolist() == [1 / 3] * 3


async def test_keys_come_from_topics_up_to_a_limit_and_never_label_a_metric(tmp_path):
    async with live(tmp_path, model={"keyed": True}, limits=Limits(keys=2)) as daemon:
        assert (await daemon.publish([{"Rain": "fog"}], key="noise"))["rejected"] == 1
        assert (await daemon.publish(BY_NAME[:10], key="north/1"))["learned"] == 10
        assert (await daemon.publish(BY_NAME[:20], key="south"))["learned"] == 20
        assert (await daemon.publish(BY_NAME, key="third"))["error"]["code"] == "too_large"
        assert (await daemon.publish(BY_NAME))["error"]["code"] == "missing_key"
        for key, cases in {"north/1": 10, "south": 20, "third": 0}.items():
            assert (await daemon.query(targets="Rain", key=key))["cases"] == cases
            assert (await daemon.control("status", key=key))["cases"] == cases
        assert "keyed" in (await daemon.query(targets="Rain"))["error"]["message"]
        await until(lambda: len(daemon.heard("rejects")) == 3)
        assert [reject.get("key") for reject in daemon.heard("rejects")] == ["noise", "third", None]
        values = reading_of(daemon.service).values
        assert values["keys"] == 2 and "south" not in repr(values)
