"""docs/asyncapi.json against the code, a running model and the manual.

`make lint-asyncapi` checks it against AsyncAPI's specification.
"""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from ebbnetd.protocol.asyncapi import document
from tests.brokers.waiting import until
from tests.daemon.harness import live

DOCS = Path(__file__).parents[2] / "docs"
SAVED = json.loads((DOCS / "asyncapi.json").read_text())
SCHEMAS = SAVED["components"]["schemas"]


def names_of(message, kind):
    """The messages of that kind of topic that `message` is one of."""

    def fits(name):
        schema = {"$ref": f"#/components/messages/{name}/payload"}
        return Draft7Validator(SAVED | schema).is_valid(message)

    return list(filter(fits, SAVED["channels"][f"mqtt-{kind}"]["messages"]))


def test_the_saved_document_is_current():
    assert json.loads(json.dumps(document())) == SAVED, "run `make asyncapi`"


@pytest.mark.parametrize(
    ("kind", "message", "names"),
    [
        ("cases", [{"HR": ["HIGH", "LOW"], "_id": 7}], ["Cases"]),
        ("cases", {"_columns": ["HR"], "_rows": [[{"HIGH": 0.8}], [None]]}, ["CaseTable"]),
        ("cases", {"_columns": ["HR"]}, []),
        ("cases", "HIGH", []),
        ("queries", {"targets": ["HR"], "evidence": {"BP": 80}}, ["Query"]),
        ("queries", {"evidense": {}}, []),
        ("control", {"op": "set", "mss": 500}, ["Set"]),
        ("control", {"op": "rollback", "without": [3, 9]}, ["Rollback"]),
        ("control", {"op": "rollback", "without": [3]}, []),
    ],
)
def test_requests_are_told_apart(kind, message, names):
    assert names_of(message, kind) == names


async def test_what_a_model_sends_is_described(tmp_path):
    async with live(tmp_path, model={"keyed": True}) as model:
        await model.publish([{"Rain": "yes"}, {"Rain": "hail", "_id": 1}], key="a")
        await model.query(targets=["Rain"], key="a", joint=True, credible=0.9)
        await model.query(targets=["Dice"], key="a")
        await model.control("pause")
        await model.control("snapshot")
        await until(lambda: len(model.heard("events")) > 1 and model.heard("rejects"))
    seen = set()
    for kind in ("replies", "events", "rejects"):
        for message in model.heard(kind):
            (name,) = names_of(message, kind)
            assert name == "ControlReply" or message.keys() <= SCHEMAS[name]["properties"].keys()
            seen.add(name)
    assert seen >= {"Answer", "ControlReply", "Receipt", "Failure", "Reject"}
    assert seen >= {"VersionEvent", "ControlEvent"}


def test_the_manual_shows_only_described_messages():
    kinds = ("cases", "queries", "control", "replies", "events", "rejects")
    blocks = re.findall(r"```json\n(.*?)```", (DOCS / "messages.md").read_text(), re.DOTALL)
    messages = [json.loads(text) for block in blocks for text in re.split(r"\n(?=[{\[])", block)]
    assert len(messages) >= 10
    for message in messages:
        # Any object is a case, so only those that hold a variable of the examples count as one.
        is_case = isinstance(message, list) or message.keys() & {"HR", "_id", "_rows"}
        assert any(names_of(message, kind) for kind in (kinds[:1] if is_case else kinds[1:]))
