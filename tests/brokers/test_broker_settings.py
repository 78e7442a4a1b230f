import pytest

from ebbnet import InvalidSetting
from ebbnetd.transports import Broker


@pytest.mark.parametrize(
    ("url", "hosts", "kafka", "tls"),
    [
        ("mqtt://plant", [("plant", 1883)], False, False),
        ("MQTTS://plant/", [("plant", 8883)], False, True),
        ("mqtt://[::1]:7", [("::1", 7)], False, False),
        ("kafka://a:1, b", [("a", 1), ("b", 9092)], True, False),
        ("kafkas://a", [("a", 9093)], True, True),
    ],
)
def test_urls(url, hosts, kafka, tls):
    broker = Broker(url)
    assert (broker.hosts, broker.is_kafka, broker.tls() is not None) == (hosts, kafka, tls)


@pytest.mark.parametrize(
    "url", ["plant:1883", "http://a", "mqtt://", "mqtt://a,b", "mqtt://a:x", "kafka://a/topic"]
)
def test_a_bad_url_shows_the_right_form(url):
    with pytest.raises(InvalidSetting, match="mqtt://host:port"):
        Broker(url)


def test_a_password_in_the_url_is_refused_without_being_repeated():
    with pytest.raises(InvalidSetting, match="EBBNET_BROKER_PASSWORD") as refusal:
        Broker("mqtt://me:hunter2@plant")
    assert "hunter2" not in str(refusal.value)


def test_the_environment_fills_only_what_is_unset_and_keeps_its_secret(monkeypatch, tmp_path):
    for name, value in {"URL": "kafka://b", "USERNAME": "me", "PASSWORD": "hunter2"}.items():
        monkeypatch.setenv(f"EBBNET_BROKER_{name}", value)
    broker = Broker("mqtt://a").with_environment()
    assert (broker.url, broker.username, broker.password()) == ("mqtt://a", "me", "hunter2")
    assert "hunter2" not in repr(broker)
    (tmp_path / "secret").write_text("from a file \n")
    assert Broker(password_file=str(tmp_path / "secret")).password() == "from a file "


def test_a_missing_certificate_is_named():
    with pytest.raises(InvalidSetting, match=r"nowhere\.pem"):
        Broker("mqtt://a", ca_file="nowhere.pem").tls()
