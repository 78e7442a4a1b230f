"""What a new user tries first, and the slips that they make."""

import re
import socket
import tomllib
from pathlib import Path

import pytest

import ebbnet
from tests.brokers.daemons import EBBNET
from tests.brokers.daemons import run as run_process

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_the_release_is_told(run):
    assert run("--version").stdout.split() == ["ebbnet", PROJECT["version"]]
    assert ebbnet.__version__ == PROJECT["version"]
    assert "Learner" in dir(ebbnet)


@pytest.mark.parametrize("line", ["--help", "plot --help"])
def test_no_summary_of_a_command_is_cut_short(run, line):
    assert not re.search(r"\.\.\.$", run(line).stdout.partition("Commands:")[2], re.M)


def test_a_network_given_as_settings_is_explained(run):
    assert "not a settings file" in run("serve --config clinic.net", 1).stderr


@pytest.mark.parametrize(
    ("setting", "complaint"), [("mms = 3", "no setting 'mms'"), ("", "cannot serve metrics")]
)
async def test_a_failed_start_leaves_only_the_folders_that_were_there(
    run, tmp_path, mqtt_broker, setting, complaint
):
    models = (f'[models.{name}]\nnetwork = "clinic.net"\n{setting}\n' for name in ("old", "new"))
    (tmp_path / "ebbnet.toml").write_text("".join(models))
    (state := tmp_path / "ebbnet-state/old").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        where = ["--metrics", f"127.0.0.1:{taken.getsockname()[1]}", "--broker", mqtt_broker.url]
        done = await run_process(*EBBNET, "serve", "ebbnet.toml", *where)
    assert complaint in done.stderr
    assert list(state.parent.iterdir()) == [state]


@pytest.mark.parametrize(
    ("cases", "complaint"),
    [
        ("cases.csv", "unlike 'cases.csv'"),
        (None, "unlike None"),
        ({"_columns": ["Smoker"], "_rows": [["yes"]]}, "a batch stands where a case should"),
    ],
)
def test_what_is_not_cases_is_not_learned(cases, complaint):
    with pytest.raises(ebbnet.InvalidCase, match=complaint):
        ebbnet.Learner(ebbnet.examples.chest_clinic()).learn(cases)


def test_a_learner_is_not_saved_in_place_of_its_snapshot(tmp_path):
    with pytest.raises(ebbnet.InvalidNetwork, match=r"snapshot\(\)"):
        ebbnet.save(ebbnet.Learner(ebbnet.examples.chest_clinic()), tmp_path / "out.net")
