from pathlib import Path

import pytest

from ebbnet import InvalidSetting
from ebbnetd.settings import load_settings, overridden, settings_for

TWO_MODELS = """
state = "kept"
[broker]
url = "kafka://broker"
ca_file = "ca.pem"
[models.pump]
network = "nets/pump.net"
mss = 200
topics.cases = "plant.readings"
[models.pump.variables.Seal]
mode = "fixed"
[models.fan]
network = "/nets/fan.bif"
keyed = true
"""


def load(tmp_path, text):
    (tmp_path / "ebbnet.toml").write_text(text)
    return load_settings(tmp_path / "ebbnet.toml")


def test_paths_start_from_the_file_and_other_keys_go_to_the_learner(tmp_path):
    settings = load(tmp_path, "\ufeff" + TWO_MODELS)
    pump, fan = settings.models
    assert (pump.network, pump.state) == (tmp_path / "nets/pump.net", tmp_path / "kept/pump")
    assert (fan.network, fan.keyed) == (Path("/nets/fan.bif"), True)
    assert settings.broker.ca_file == str(tmp_path / "ca.pem")
    assert pump.learning == {"mss": 200, "variables": {"Seal": {"mode": "fixed"}}}
    assert pump.topics_on(".")[:2] == ("plant.readings", "ebbnet.pump.queries")


def test_flags_win_over_the_file(tmp_path):
    settings = overridden(
        load(tmp_path, TWO_MODELS), broker="kafka://other", state=Path("here"), mss=50, mode=None
    )
    assert settings.broker.url == "kafka://other"
    assert [model.state for model in settings.models] == [Path("here/pump"), Path("here/fan")]
    assert settings.model("fan").learning == {"mss": 50}


def test_defaults_for_one_network():
    settings = settings_for(Path("nets/alarm.bif.gz"))
    assert (settings.model().name, settings.model().state) == ("alarm", Path("ebbnet-state/alarm"))
    assert settings.metrics_address()[0] == "127.0.0.1"


MODEL = '[models.a]\nnetwork = "a.net"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", r"\[models.NAME\]"),
        ("metrics = \n", "line 1"),
        ("[models.a]\nmss = 3", "network = "),
        ('[models."a/b"]\nnetwork = "a.net"', "cannot name a model"),
        ('metric = "x"\n' + MODEL, "unknown field `metric`"),
        ('metrics = "localhost"\n' + MODEL, "HOST:PORT"),
        (MODEL + "[limits]\nkeys = 0", "limits.keys"),
        (MODEL + 'keyed = "yes"', "keyed"),
        (MODEL + 'topics.rejects = "ebbnet/a/cases"', "both the cases of a and the rejects"),
        (MODEL + 'topics.events = "x/#"', "wildcards"),
        (MODEL + 'topics.cases = "ebbnet/+/rejects"', "would take in ebbnet/a/rejects"),
        (MODEL + 'keyed = true\ntopics.cases = "ebbnet"', "would take in"),
        (MODEL + 'keyed = true\ntopics.cases = "plant/+"', "no wildcard"),
        (MODEL + '[models.b]\nnetwork = "b.net"\nstate = "ebbnet-state/a"', "folder each"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, words):
    with pytest.raises(InvalidSetting, match=rf"ebbnet\.toml.*{words}"):
        load(tmp_path, text)


def test_every_path_may_start_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    path = tmp_path / "ebbnet.toml"
    path.write_text('state = "~/kept"\nbroker.ca_file = "~/ca"\nmodels.a.network = "~/a.net"')
    settings = load_settings(path)
    assert (settings.model().state, settings.model().network) == (home / "kept/a", home / "a.net")
    assert settings.broker.ca_file == str(home / "ca")
    path.write_text('models.a.network = "~no-such-user/a.net"')
    with pytest.raises(InvalidSetting, match="no known user's home"):
        load_settings(path)
