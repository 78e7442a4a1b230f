"""`query`, `publish` and `demo`, as far as the contract suite does not cover them."""

import json
import re

import pytest
from typer.testing import CliRunner

import ebbnet
from ebbnet.examples import chest_clinic
from ebbnetd.cli import app
from tests.brokers.daemons import EBBNET, Daemon, run
from tests.brokers.servers import free_port


@pytest.fixture
def clinic(tmp_path):
    ebbnet.save(chest_clinic(), path := tmp_path / "clinic.net")
    return path


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_a_file_is_asked_without_a_daemon(clinic):
    # Bayes' rule: 0.5 * 0.1 against 0.5 * 0.01, and then weighed 3 to 1.
    shown = invoke("query", "Smoker", "--given", "cancer = YES", "--network", clinic)
    assert re.match(r"Smoker\n  yes  0\.9091 +█+\n  no   0\.0909", shown.stdout)
    assert shown.stderr.startswith("exact")
    soft = ["--given", 'Smoker={"yes": 3, "no": 1}']
    answer = json.loads(invoke("query", "Smoker", *soft, "--network", clinic, "--json").stdout)
    assert answer["marginals"]["Smoker"] == pytest.approx({"yes": 0.75, "no": 0.25})


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--given", "Xray"], "VARIABLE=STATE"),
        (["--given", "Xray=yes", "--given", "Xray=no"], "given twice"),
        (["--given", "Xray=yes", "Asia=no"], "a --given of its own"),
        (["--given", "Xray=yes,Asia=no"], "a --given of its own"),
        (["--given", "Xray=1"], "to read numbers, give it `edges`"),
        (["--given", "Xray=maybe"], "it has yes, no"),
        (["--given", "Cancer=yes", "--given", "Either=no"], "probability zero"),
        (["--name", "clinic"], "leave out --name"),
    ],
)
def test_a_bad_question_is_explained(clinic, arguments, complaint):
    shown = invoke("query", "Smoker", "--network", clinic, *arguments)
    assert shown.exit_code != 0
    assert complaint in shown.stderr


def test_an_absent_broker_or_file_is_named(tmp_path):
    where = ["--name", "m", "--broker", f"mqtt://127.0.0.1:{free_port()}"]
    assert "cannot reach mqtt://" in invoke("query", "A", *where, "--timeout", 0).stderr
    assert "absent.csv: No such file" in invoke("publish", tmp_path / "absent.csv", *where).stderr


async def test_publish_reports_each_outcome(clinic, mqtt_broker, model, tmp_path):
    where = ["--name", model, "--broker", mqtt_broker.url]

    async def publish(text, *flags):
        done = await run(*EBBNET, "publish", "-", *where, *flags, given=text.encode())
        return done.returncode, done.stdout.strip(), done.stderr

    code, _, complaint = await publish("Asia\nno\n", "--timeout", 0.3)
    assert code == 1
    assert "no case was sent" in complaint
    async with Daemon(tmp_path, clinic, *where):
        lines = '{"Asia": "no", "_id": 1}\n{"Asia": "no", "_id": 1}\n{"Asia": \n'
        code, counts, complaint = await publish(lines)
        assert (code, counts) == (0, "3 cases: 1 learned, 1 already learned, 1 rejected")
        assert "line 3" in complaint
        code, counts, complaint = await publish("Asia,Xray\nperhaps,no\n")
        assert (code, counts) == (1, "1 case: 1 rejected")
        assert (await publish("Asia\nno\nno\n", "--no-wait"))[
            1
        ] == "2 cases: 2 handed to the broker"


async def test_publish_sends_nothing_if_keys_do_not_suit_the_model(
    clinic, mqtt_broker, model, tmp_path
):
    (settings := tmp_path / "ebbnet.toml").write_text(
        f'models.{model} = {{network = "clinic.net"}}\n'
        f'models.{model}k = {{network = "clinic.net", keyed = true}}\n'
    )
    publish = [*EBBNET, "publish", "-", "--broker", mqtt_broker.url, "--name"]
    async with Daemon(tmp_path, settings, "--broker", mqtt_broker.url) as daemon:
        keyless = await run(*publish, f"{model}k", given=b"Asia\nno\n")
        keyed = await run(*publish, model, "--key", "a", given=b"Asia\nno\n")
        assert "give --key KEY" in keyless.stderr and "leave out --key" in keyed.stderr
        assert daemon.metric("ebbnet_cases_total") == 0


async def test_the_demo_follows_the_shift_and_ends_by_itself():
    done = await run(*EBBNET, "demo", "--seconds", 2, environment={"EBBNET_BROKER_CA_FILE": "none"})
    assert done.returncode == 0, done.stderr
    learned, sent = re.search(r"([\d,]+) learned of ([\d,]+) sent", done.stdout).groups()
    true, found = re.search(r"true (\S+), learned (\S+) at the end", done.stdout).groups()
    assert learned == sent
    assert re.search(r"status page is at http://127\.0\.0\.1:\d+/", done.stdout)
    assert float(found) == pytest.approx(float(true), abs=0.05)
