"""The tutorial's offline commands, on its real streams."""

import gzip
import json
import re
from pathlib import Path

import pytest

from tests.shared_data import shared

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


# To beat: river's adaptive tree.
@pytest.mark.parametrize(
    ("stream", "target", "name", "rival"),
    [("elec2", "class", "electricity", 0.389), ("noaa_weather", "rain", "weather", 0.595)],
)
def test_a_network_from_the_first_tenth_predicts_the_rest(run, stream, target, name, rival):
    text = gzip.decompress(shared(f"streams/{stream}.csv.gz").read_bytes()).decode()
    header, *rows = text.splitlines(keepends=True)
    Path(f"{name}.csv").write_text(text)
    Path("later.csv").write_text("".join([header, *rows[len(rows) // 10 :]]))
    init, learn = re.findall(rf"\$ ebbnet ((?:init|learn) {name}\..*)", TUTORIAL)
    assert f"--rows {len(rows) // 10}" in init
    run(init)
    report = json.loads(run(f"{learn} --json").stdout)
    assert (report["learned"], report["rejected"]) == (len(rows) - len(rows) // 10, 0)
    losses = {m["memory"]: m["targets"][target]["mean_log_loss"] for m in report["memories"]}
    assert losses["auto"] < rival
    assert losses["auto"] < losses["accumulating"] < losses["fixed"] < 1
