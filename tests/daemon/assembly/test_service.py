"""Assembly in a running model: receipts, timeouts, crashes, rollback and hand-over."""

import asyncio
import random

import numpy as np
import pytest

import ebbnet
from ebbnet import Cases, Network, Node
from ebbnetd.assembly.coding import marks_array
from ebbnetd.assembly.settings import Assembly, Predictions, Source
from ebbnetd.protocol.marks import CASE, OPEN, TICK, Mark
from ebbnetd.service import intake
from ebbnetd.service.writing.handover import hand_over, take_over
from ebbnetd.service.writing.pace import Slices
from ebbnetd.store.folder import StateFolder
from ebbnetd.store.journal import CaseBatch
from ebbnetd.store.packing import pack
from tests.brokers.waiting import until
from tests.daemon.harness import GARDEN, Run, live, same_bits

LAPSING = {"assembly": Assembly(expire=40, default={"Grass": "dry"})}


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(intake, "SETTLE_SECONDS", 0)


def counts(receipt):
    return {
        name: n for name in ("learned", "duplicate", "rejected", "held") if (n := receipt[name])
    }


async def test_open_needs_no_settings(tmp_path):
    first = {"_id": "a", "_open": True, "Heat": {"mild": 1, "hot": 0.5}, "Rain": "yes"}
    async with live(tmp_path) as model:
        assert counts(await model.publish([first, first])) == {"held": 1, "duplicate": 1}
        assert (await model.control("status"))["cases"] == 0
    async with live(tmp_path) as model:
        assert (await model.control("status"))["assembly"]["open"] == 1
        last = {"_id": "a", "Grass": "wet"}
        assert counts(await model.publish([last, last])) == {"learned": 1, "duplicate": 1}
        learner = ebbnet.Learner(GARDEN)
        learner.learn([first | last])
        assert same_bits(model.service.writer.view.tables.snapshot(None), learner.snapshot())


async def test_a_case_expires_with_no_further_message(tmp_path):
    async with live(tmp_path, model={"assembly": Assembly(expire="50ms")}) as model:
        await model.publish([{"_id": n, "_open": True, "Rain": "yes"} for n in range(300)])
        await until(lambda: len(model.heard("rejects")) == 300)
        assert model.heard("rejects")[0]["message"] == {"Rain": "yes", "_id": "0"}
        assert counts(await model.publish([{"_id": 0, "Grass": "wet"}])) == {"rejected": 1}
        await until(lambda: model.heard("rejects")[-1]["error"]["code"] == "late")
        version = model.service.writer.view.version
        await asyncio.sleep(4 * intake.TICK_SECONDS)
        assert (await model.control("status"))["version"] == version


async def test_a_keyed_model_reads_sensors_on_a_clock_beside_its_own_topic(tmp_path):
    source = Source("beds/+", "reading", {"Heat": "t", "Rain": "rain"}, key="$topic.1")
    assembly = Assembly(every="50ms", stale="10s", thin="1h")
    settings = {"keyed": True, "sources": (source,), "assembly": assembly}
    async with live(tmp_path, model=settings | {"predictions": Predictions()}) as model:
        model.broker.feed({"t": 30, "rain": "perhaps"}, topic="beds/north")
        assert counts(await model.publish([{"Rain": "no"}], key="south")) == {"learned": 1}
        await until(lambda: len(model.heard("predictions")) == 2)
        worst = {one["key"]: one["worst"]["state"] for one in model.heard("predictions")}
        assert worst == {"north": "hot", "south": "no"}
        assert [reject["error"]["code"] for reject in model.heard("rejects")] == ["unknown_state"]
        await until(lambda: model.service.writer.view.assembly.get("thinned"))
        assert (await model.control("status", key="north"))["cases"] == 1


def stream(count, keyed):
    """Whole cases, open ones, labels, repeats and ticks, all mixed."""
    chance, codes = random.Random(3), GARDEN.sample(count, seed=3)
    ids, marks = [], []
    for at, row in enumerate(codes):
        role = chance.choice([CASE, CASE, OPEN, OPEN, TICK] if at > 50 else [CASE])
        ids.append("" if role == TICK or at % 9 == role == CASE else str(at - chance.randrange(60)))
        row[[0, 1, 3] if role == CASE and at % 2 else [2] if role == OPEN else []] = -1
        marks.append(Mark(role))
    keys = [f"k{int(name or 0) % 3}" for name in ids] if keyed else None
    return CaseBatch(Cases(codes), ids, keys, marks_array(marks, np.arange(count)))


def feed(run, batch):
    run.folder.journal.append(batch, 0, {})
    run.writer.catch_up()


def everything(run):
    state = run.writer.ledger.state()
    return pack([state[part] for part in ("learners", "assembler", "totals", "version")])


@pytest.mark.parametrize("keyed", [False, True])
def test_crashes_and_hand_overs_change_no_bit(tmp_path, monkeypatch, keyed):
    batch, chance = stream(3000, keyed), random.Random(1)
    # Nor may it matter how the writer cuts its work.
    sizes = [1, 2, 4, 16, 64, 700]
    monkeypatch.setattr(Slices, "took", lambda s, *_: setattr(s, "cases", chance.choice(sizes)))
    settings = {"keyed": keyed, "assembly": LAPSING, "mode": "auto", "targets": ["Grass"]}
    with Run(tmp_path / "whole", **settings) as run:
        feed(run, batch)
        expected, happened = everything(run), run.writer.view.assembly
    assert min(happened[event] for event in ("joined", "late", "defaulted", "conflicting")) > 10
    cuts, folder = [0, *sorted(chance.sample(range(1, 3000), 11)), 3000], tmp_path / "0"
    for turn in range(12):
        with Run(folder, **settings) as run:
            feed(run, batch.part(cuts[turn], cuts[turn + 1]))
            if turn % 3 == 1:
                run.writer.finish()
            if turn % 4 == 2:
                with StateFolder(folder := tmp_path / str(turn)) as other:
                    take_over(other, hand_over(run.writer))
    with Run(folder, **settings) as run:
        assert everything(run) == expected


@pytest.mark.parametrize("keyed", [False, True])
def test_relearning_leaves_out_the_cases_that_were_completed_in_the_range(tmp_path, keyed):
    key = "k" if keyed else None

    def send(run, role, name, row):
        marks = marks_array([Mark(role)], 0)
        feed(run, CaseBatch(Cases(np.array([row], np.int32)), [name], key and [key], marks))

    def learned(*rows):
        learner = ebbnet.Learner(GARDEN)
        learner.learn(np.array(rows))
        return learner.snapshot()

    with Run(tmp_path, keyed=keyed) as run:
        run.learn(np.array([[1, 0, 0, 0]], np.int32), keys=key and [key])
        send(run, OPEN, "good", [0, -1, -1, 1])
        send(run, OPEN, "bad", [1, -1, -1, 2])
        send(run, CASE, "bad", [-1, -1, 0, -1])
        run.writer.finish()
        send(run, CASE, "good", [-1, -1, 1, -1])
        run.control("rollback", without=[4, 4])
        assert same_bits(run.snapshot(key), learned([1, 0, 0, 0], [0, -1, 1, 1]))
        send(run, OPEN, "bad", [1, -1, -1, 2])
        send(run, CASE, "bad", [-1, -1, 1, -1])
    with Run(tmp_path, keyed=keyed) as run:
        assert same_bits(run.snapshot(key), learned([1, 0, 0, 0], [0, -1, 1, 1], [1, -1, 1, 2]))


async def test_open_cases_outlast_new_settings_and_a_new_network(tmp_path):
    async with live(tmp_path) as model:
        await model.publish([{"_id": "a", "_open": True, "Rain": "no", "Heat": 30}])
    other = Network([Node("Wind", ["calm", "gale"]), Node("Rain", ["yes", "no"])])
    with Run(tmp_path, other, carry_over=True):
        pass
    settings = {"assembly": Assembly(expire="1ms", default={"Wind": "gale"})}
    async with live(tmp_path, other, settings | {"predictions": Predictions()}) as model:
        (prediction,) = await until(lambda: model.heard("predictions"))
        assert prediction["surprise"] == pytest.approx(np.log(4))
