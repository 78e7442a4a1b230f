import numpy as np

from ebbnet import Learner
from ebbnet.examples import road
from tests.daemon.harness import Run, live

ROAD = road(4)


def test_levels_are_recovered_after_a_crash_and_rolled_back_with_the_tables(tmp_path):
    cases, expected = ROAD.sample(300, seed=1, missing=0.2), Learner(ROAD)
    expected.learn(cases[:200])
    with Run(tmp_path, ROAD) as run:
        run.learn(cases[:100])
        run.writer.finish()
    with Run(tmp_path, ROAD) as run:
        run.learn(cases[100:200])
    with Run(tmp_path, ROAD) as run:
        run.writer.catch_up()
        good = run.snapshot().version
        run.control("snapshot")
        run.learn(cases[200:])
        run.control("rollback", version=good)

        for ours, theirs in zip(run.snapshot().levels, expected.snapshot().levels, strict=True):
            assert np.array_equal(ours.network.probabilities, theirs.network.probabilities)
        assert np.array_equal(run.snapshot().probabilities, expected.snapshot().probabilities)


async def test_a_query_reports_each_level_on_its_way(tmp_path):
    async with live(tmp_path, ROAD) as model:
        await model.query(targets=["TE"], evidence={"TA": 1}, method="levels", progress=True)
        methods = [(reply["method"], reply["final"]) for reply in model.heard("replies")]
    assert methods == [("level:whole", False), ("level:halves", False), ("exact", True)]
