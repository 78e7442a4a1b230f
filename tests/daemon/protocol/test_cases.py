"""Every shape and encoding gives the same cases, and nothing a sender writes can raise."""

import json
from unittest.mock import patch

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebbnet import EbbnetError, Network, Node
from ebbnetd.protocol import flat, rows
from ebbnetd.protocol.cases import CaseDecoder
from ebbnetd.protocol.limits import Limits
from tests.daemon.networks import garden

NETWORK = garden()
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def as_json(value):
    return json.dumps(value).encode()


@pytest.fixture(params=[as_json, msgpack.packb], ids=["json", "msgpack"])
def encode(request):
    return request.param


def decoder(**limits):
    return CaseDecoder(NETWORK.vocabulary, Limits(**limits))


def by_name(decoded):
    return list(NETWORK.vocabulary.decode(decoded.cases))


def reasons(decoded):
    return [refusal.error.code for refusal in decoded.refusals]


def test_shapes_keep_their_order_in_one_read(encode):
    messages = [
        {"Rain": "yes", "_id": "a"},
        {"_columns": ["Heat", "_id"], "_rows": [["hot", "b"], [{"hot": 2, "mild": 1}, 3]]},
        [{" rain ": False}, {"Grass": "dry", "Rain": None}],
        {"_cases": [{"Heat": 12.5}], "_receipt": "r"},
    ]
    decoded = decoder().decode([encode(message) for message in messages])
    assert by_name(decoded) == [
        {"Rain": "yes"},
        {"Heat": "hot"},
        {"Heat": {"None": 0, "mild": 0.5, "hot": 1}},
        {"Rain": "no"},
        {"Grass": "dry"},
        {"Heat": "mild"},
    ]
    assert decoded.ids == ["a", "b", "3", "", "", ""]
    assert decoded.sources == [0, 1, 1, 2, 2, 3]
    assert {source: request.id for source, request in decoded.receipts.items()} == {3: "r"}


@pytest.mark.parametrize(
    ("case", "code"),
    [
        ({"Rain": "maybe"}, "unknown_state"),
        ({"Grass": 0}, "unknown_state"),
        ({"Snow": "yes"}, "unknown_variable"),
        ({"Rain": None}, "empty_case"),
        ({"Rain": "yes", "_open": True}, "bad_request"),
        ({"Rain": "yes", "_id": ["a"]}, "bad_request"),
        ({"Rain": "yes", "_id": "x" * 257}, "bad_request"),
        ({"rain": "yes", "RAIN": "no"}, "bad_request"),
        ({"Rain": {"yes": -1}}, "bad_request"),
    ],
)
def test_a_bad_case_is_refused_alone(encode, case, code):
    columns = [*case, "Sprinkler"]
    good = [None] * len(case) + ["on"]
    table = {"_columns": columns, "_rows": [good, [*case.values(), None], good]}
    listed = decoder().decode([encode([{"Sprinkler": "on"}, case, {"Sprinkler": "on"}])])
    assert (by_name(listed), reasons(listed)) == ([{"Sprinkler": "on"}] * 2, [code])
    if "RAIN" not in case:  # in a table, that spoils every row
        tabled = decoder().decode([encode(table)])
        assert (by_name(tabled), len(tabled.refusals)) == ([{"Sprinkler": "on"}] * 2, 1)


@pytest.mark.parametrize(
    ("payload", "code", "words"),
    [
        (b"", "bad_request", "not valid JSON"),
        (b'{"Rain": "yes"', "bad_request", "not valid JSON"),
        (b'{"Rain": "\xff"}', "bad_request", "UTF-8"),
        (b"\x81\x80\x01", "bad_request", "MessagePack"),
        (b'"yes"', "bad_request", "an object or a list"),
        (b'{"_columns": ["Rain"]}', "bad_request", "_rows"),
        (b'{"_columns": ["Rain", "Rain"], "_rows": [["yes", "no"]]}', "bad_request", "twice"),
        (b'{"_columns": ["Rain"], "_rows": [["yes"]], "_open": true}', "bad_request", "_open"),
        (b'{"_columns": ["Rain"], "_rows": [["yes", "no"]]}', "bad_request", "1 values"),
        (b"[" * 40_000 + b"]" * 40_000, "too_large", "nested"),
        (b'{"Rain": "yes", "a": ' + b"[" * 40 + b"]" * 40 + b"}", "too_large", "nested"),
        (as_json([{"Rain": "yes"}] * 11), "too_large", "limit is 10"),
        (b" " * 100_001, "too_large", "limits.message_bytes"),
    ],
    ids=lambda value: value[:30] if isinstance(value, bytes) else "",
)
def test_a_bad_message_spares_its_neighbours(payload, code, words):
    good = b'{"Rain": "yes"}'
    decoded = decoder(batch_cases=10, message_bytes=100_000).decode([good, payload, good])
    assert (decoded.sources, reasons(decoded)) == ([0, 2], [code])
    assert words in str(decoded.refusals[0].error)


def test_a_refused_message_still_gets_its_receipt(encode):
    message = {"_cases": [{"Rain": "yes"}] * 3, "_receipt": "r", "_reply_to": "me"}
    decoded = decoder(batch_cases=2).decode([encode(message)])
    assert decoded.refusals[0].whole
    assert (decoded.receipts[0].id, decoded.receipts[0].reply_to) == ("r", "me")


def test_other_fields_are_counted_before_and_after_the_decoder_adapts(encode):
    adapting = decoder()
    payloads = [encode({"rain": True, "time": 17.5}), encode({"rain": "NO", "_note": 1})] * 2
    for _ in range(3):
        decoded = adapting.decode(payloads)
        assert by_name(decoded) == [{"Rain": "yes"}, {"Rain": "no"}] * 2
        assert decoded.other_fields == {"time": 2}


def test_a_byte_order_mark_is_passed_over():
    assert by_name(decoder().decode([b'\xef\xbb\xbf{"Rain": "no"}'])) == [{"Rain": "no"}]


def test_odd_names_and_many_states(encode):
    network = Network([Node('say "a"', [str(state) for state in range(400)]), Node("b", ["x"])])
    wide = CaseDecoder(network.vocabulary, Limits())
    message = encode({"_columns": ['say "a"'], "_rows": [["399"], ["254"], ["255"], [7]]})
    for _ in range(2):
        decoded = wide.decode([message, encode({'say "a"': "300"})])
        assert decoded.cases.codes[:, 0].tolist() == [399, 254, 255, 7, 300]


FIELDS = st.sampled_from(["Rain", "rain", "Grass", "Heat", " HEAT", "time", "_x"])
WORDS = st.sampled_from(["yes", "No", "wet", "dry", "None", "hot", "NA", "", "12", "fog"])
VALUES = st.one_of(
    WORDS,
    st.sampled_from([None, True, False, 0, 1, 1.0, 30, 99]),
    st.lists(WORDS, max_size=2),
    st.dictionaries(WORDS, st.integers(0, 2), max_size=2),
)
CASES = st.lists(st.dictionaries(FIELDS, VALUES, max_size=3), max_size=6)


def one_by_one(cases):
    """What the library makes of each case, leaving out the bad and the empty."""
    for case in cases:
        try:
            coded = NETWORK.vocabulary.encode([case], lambda _: None)
        except EbbnetError:
            continue
        yield from filter(None, NETWORK.vocabulary.decode(coded))


@seeded
@patch.object(rows, "LEAST_BYTES_A_COLUMN", 0)
@given(st.lists(CASES, max_size=4), st.sampled_from([as_json, msgpack.packb]), st.booleans())
def test_fast_paths_agree_with_the_library_whatever_came_before(reads, encode, wide):
    with patch.object(flat, "MOST_FIELDS", 0 if wide else flat.MOST_FIELDS):
        adapting = decoder()
    for cases in reads * 2:
        columns = sorted({field for case in cases for field in case})
        lists = [[case.get(field) for field in columns] for case in cases]
        in_table = [dict(zip(columns, row, strict=True)) for row in lists]
        for payloads, sent in [
            ([encode(case) for case in cases], cases),
            ([encode(cases)], cases),
            ([encode({"_columns": columns, "_rows": lists})], in_table),
        ]:
            decoded = adapting.decode(payloads)
            assert by_name(decoded) == list(one_by_one(sent))
            assert len(decoded.ids) + len(decoded.refusals) == len(sent)


OURS = st.sampled_from(["_id", "_open", "_columns", "_rows", "_cases", "_receipt", "_reply_to"])
ANYTHING = st.recursive(
    st.one_of(VALUES, st.floats(), st.integers(-(2**63), 2**64 - 1), st.binary(max_size=3), FIELDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS | OURS, inner, max_size=3),
    max_leaves=12,
)


@seeded
@given(ANYTHING, st.integers(0, 200), st.binary(max_size=3))
def test_no_payload_raises(value, place, noise):
    adapting = decoder()
    for whole in (msgpack.packb(value), json.dumps(value, default=repr).encode()):
        at = place % len(whole)
        payloads = [whole, whole[:at] + noise + whole[at + 1 :], noise]
        decoded = adapting.decode(payloads)
        assert decoded.cases.codes.shape == (len(decoded.ids), 4)
        assert all(str(refusal.error) for refusal in decoded.refusals)


def test_long_batches_keep_their_order_around_odd_cases(encode):
    cases = [
        {"Rain": "maybe" if n % 333 == 0 else [True, "no"][n % 7 > 0], "_id": n}
        for n in range(1500)
    ]
    table = {"_columns": ["Rain", "_id"], "_rows": [list(case.values()) for case in cases]}
    for payloads in (list(map(encode, cases)), [encode(cases)], [encode(table)]):
        decoded, kept = decoder().decode(payloads), [n for n in range(1500) if n % 333]
        assert decoded.ids == list(map(str, kept))
        assert decoded.cases.codes[:, 0].tolist() == [int(n % 7 > 0) for n in kept]


def test_a_long_table_is_read_alike_before_and_after_a_column_changes_its_ways(encode):
    adapting, columns = decoder(), ["Rain", "Grass", "_id"]
    for odd in (["no", None, 1], [False, "dry", 1], ["no", "fog", None], ["no"], ["no", "dry", 1]):
        table = {"_columns": columns, "_rows": [["yes", "wet", "a"]] * 200 + [odd]}
        decoded = adapting.decode([encode(table)])
        last = list(one_by_one([dict(zip(columns, odd, strict=True))])) if len(odd) == 3 else []
        assert by_name(decoded) == [{"Rain": "yes", "Grass": "wet"}] * 200 + last
        assert len(decoded.refusals) == 1 - len(last)
