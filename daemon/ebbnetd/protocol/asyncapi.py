"""The AsyncAPI 3.0 document, from the message types. `make asyncapi` saves it in docs/."""

import dataclasses
import inspect
import json
from importlib.metadata import version
from typing import Annotated, Any, TypeAlias

import msgspec
from msgspec import Meta, Struct, field

from ebbnet.model.answer import Answer
from ebbnetd.protocol.replies import Event, Failure, Prediction, Receipt, Reject
from ebbnetd.protocol.requests import OPERATIONS, Id, Key, Query

# Cases and most replies are read and written as plain objects, so these types only describe them.
# A test holds a running daemon's messages to the document.
Name: TypeAlias = str | float | bool
Value: TypeAlias = Annotated[
    Name | list[Name] | dict[str, float] | None,
    Meta(description="A state or a number, the states still possible, a likelihood, or missing."),
]
Case: TypeAlias = Annotated[
    dict[str, Any],
    Meta(
        description="A value for each observed variable. Other fields are ignored.",
        extra_json_schema={
            "properties": {
                "_id": {"type": ["string", "number", "null"]},
                "_open": {"type": ["boolean", "null"]},
                "_time": {"type": ["string", "number", "null"]},
            },
            "not": {"anyOf": [{"required": [name]} for name in ("_columns", "_rows", "_cases")]},
        },
    ),
]


class Batch(Struct, kw_only=True):
    receipt: Id | None = field(name="_receipt", default=None)
    reply_to: str | None = field(name="_reply_to", default=None)


class CaseTable(Batch):
    """Cases as rows under one header. `_receipt` asks for a receipt with that id."""

    columns: list[str] = field(name="_columns")
    rows: list[list[Value]] = field(name="_rows")


class CaseList(Batch):
    """Cases as objects. `_receipt` asks for a receipt with that id."""

    cases: list[Case] = field(name="_cases")


class QueryReply(Struct, kw_only=True):
    id: Id | None
    model: str
    version: int
    cases: int
    key: Key | None = None
    elapsed_ms: float
    final: bool


class ControlReply(Struct):
    """The operation's result stands beside these fields."""

    id: Id | None
    op: str
    model: str


def messages() -> dict[str, dict[str, Any]]:
    """For each kind of topic, its messages' types by name."""
    answer = msgspec.defstruct(
        "Answer",
        [
            (f.name, f.type, msgspec.NODEFAULT if f.default is dataclasses.MISSING else f.default)
            for f in dataclasses.fields(Answer)
        ],
        bases=(QueryReply,),
        namespace={"__doc__": Answer.__doc__},
        kw_only=True,
    )
    return {
        "cases": {"Cases": Case | list[Case]} | _named(CaseTable, CaseList),
        "queries": _named(Query),
        "control": _named(*OPERATIONS.values()),
        "replies": _named(answer, ControlReply, Receipt, Failure),
        "events": _named(*Event.__subclasses__()),
        "rejects": _named(Reject),
        "predictions": _named(Prediction),
    }


RECEIVED = ("cases", "queries", "control")
SEPARATORS = {"mqtt": "/", "kafka": "."}
PARAMETERS = {"model": "The model's name.", "key": "Which copy of a keyed model."}
DESCRIPTION = (
    "Payloads are JSON or MessagePack, and a reply uses its request's encoding. A reply goes to "
    "the MQTT 5 response topic or the Kafka header `reply_to`, else to the field `reply_to`, else "
    "to `replies`. The settings can bind a model to other topics."
)


def document() -> dict[str, Any]:
    kinds = messages()
    types = {name: type_ for named in kinds.values() for name, type_ in named.items()}
    payloads, schemas = msgspec.json.schema_components(
        list(types.values()), ref_template="#/components/schemas/{name}"
    )
    schemas["Set"]["additionalProperties"] = True  # the settings that stand beside `op`
    schemas["Receipt"]["required"] = list(Receipt.__struct_fields__)  # even counts of 0 are sent
    channels, operations = {}, dict[str, dict[str, Any]]()
    for broker, kind, name, address in _topics():
        channels[name] = _channel(broker, address, list(kinds[kind]))
        operations[name] = {
            "action": "receive" if kind in RECEIVED else "send",
            "channel": _ref("channels", name),
        }
        if kind in ("queries", "control"):
            operations[name]["reply"] = {"channel": _ref("channels", f"{broker}-replies")}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "ebbnet",
            "version": version("ebbnet"),
            "description": DESCRIPTION,
        },
        "defaultContentType": "application/json",
        "servers": {
            "mqtt": {"host": "localhost:1883", "protocol": "mqtt", "protocolVersion": "5"},
            "kafka": {"host": "localhost:9092", "protocol": "kafka"},
        },
        "channels": channels,
        "operations": operations,
        "components": {
            "messages": {n: {"payload": p} for n, p in zip(types, payloads, strict=True)},
            "schemas": _in_draft_7(schemas),
        },
    }


def _topics() -> list[tuple[str, str, str, str]]:
    """Each topic's broker, kind, name in the document, and address."""
    topics = [
        (broker, kind, f"{broker}-{kind}", separator.join(("ebbnet", "{model}", kind)))
        for broker, separator in SEPARATORS.items()
        for kind in messages()
    ]
    return [*topics, ("mqtt", "cases", "mqtt-keyed-cases", topics[0][-1] + "/{key}")]


def _channel(broker: str, address: str, names: list[str]) -> dict[str, Any]:
    return {
        "address": address,
        "servers": [_ref("servers", broker)],
        "parameters": {
            name: {"description": text}
            for name, text in PARAMETERS.items()
            if f"{{{name}}}" in address
        },
        "messages": {name: _ref("components", "messages", name) for name in names},
    }


def _named(*types: type) -> dict[str, Any]:
    return {type_.__name__: type_ for type_ in types}


def _ref(*path: str) -> dict[str, str]:
    return {"$ref": "/".join(("#", *path))}


def _in_draft_7(schema: Any) -> Any:
    """AsyncAPI's dialect of JSON Schema is older than msgspec's, and spells tuples otherwise."""
    if isinstance(schema, list):
        return list(map(_in_draft_7, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: _in_draft_7(value) for key, value in schema.items()}
    if "prefixItems" in schema:
        schema["items"] = schema.pop("prefixItems")
    if isinstance(schema.get("description"), str):
        schema["description"] = inspect.cleandoc(schema["description"])
    return schema


if __name__ == "__main__":
    print(json.dumps(document(), indent=2))
