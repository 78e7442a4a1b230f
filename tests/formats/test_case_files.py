import csv
import gzip
import io
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebbnet import EbbnetError, InvalidCase, TooLarge
from ebbnet.formats.cases import Table, open_cases

CASES = [{"Rain": "yes", "Temp": "1.5", "Wet": "no"}, {"Rain": "no", "Wet": "no"}]
CLEAN = "Rain,Temp,Wet\nyes,1.5,no\nno,,no\n"


def read_path(path, **options):
    cases, faults = [], []
    with open_cases(path, **options) as file:
        for batch in file:
            if isinstance(batch, Table):
                cases += [(line, batch.case(row)) for row, line in enumerate(batch.lines)]
                faults += batch.faults
            else:
                parsed, bad = batch.parse()
                cases, faults = cases + parsed, faults + bad
    return cases, faults


@pytest.fixture
def read(tmp_path):
    def read(contents, **options):
        path = tmp_path / "cases"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_path(path, **options)

    return read


@pytest.mark.parametrize("is_variable", [None, {"Rain", "Temp", "Wet"}.__contains__])
@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n   \n,,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Weather, by day\n\n" + CLEAN,
        "Weather,,\nExported,today,\n,,\n" + CLEAN,
        '"Rain","Temp","Wet"\n"yes","1.5","no"\n"no","","no"\n',
        ",Rain,Temp,Wet\n0,yes,1.5,no\n1,no,,no\n",
        '{"Rain":"yes","Temp":"1.5","Wet":"no"}\r\n\n{"Rain":"no","Wet":"no"}',
        '[\n {"Rain":"yes",\n"Temp":"1.5","Wet":"no"},\n {"Rain":"no","Wet":"no"}\n]\n',
        '[{"Rain":"yes","Temp":"1.5","Wet":"no"}]\n{"_columns":["Rain","Wet"],"_rows":[["no","no"]]}',
        '{"_cases":[{"Rain":"yes","Temp":"1.5","Wet":"no"},{"Rain":"no","Wet":"no"}],"_receipt":1}',
    ],
)
def test_files_as_people_save_them_give_the_same_cases(read, contents, is_variable):
    cases, faults = read(contents, is_variable=is_variable)
    assert ([case for _, case in cases], faults) == (CASES, [])


@pytest.mark.parametrize(
    "batch",
    [
        '{"_columns":["Rain"],"_rows":[["no"]],"Wet":"yes"}',
        '{"_cases":[{"Rain":"no"}],"_open":true}',
        '{"_columns":["Rain","Rain"],"_rows":[["no","yes"]]}',
        '{"_columns":["Rain"],"_rows":[["no"]],"_cases":[{"Rain":"yes"}]}',
        '{"_columns":["Rain"]}',
    ],
)
def test_a_batch_is_refused_rather_than_read_in_part(read, batch):
    cases, (fault,) = read(f'{batch}\n{{"Rain":"yes"}}')
    assert (cases, fault.line) == ([(2, {"Rain": "yes"})], 1)


cell = st.text('ab ",\n;é', max_size=12).filter(lambda text: text == text.strip())


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.just("x"), cell, cell), max_size=12), st.integers(1, 40), st.booleans()
)
def test_any_table_reads_as_csv_wrote_it_whatever_the_block(tmp_path_factory, rows, block, crlf):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n" if crlf else "\n")
    writer.writerows([("A", "B", "C"), *[("x", "y", "z")] * 30])
    expected = []
    for row in rows:
        case = {column: value for column, value in zip("ABC", row, strict=True) if value}
        expected.append((text.getvalue().count("\n") + 1, case))
        writer.writerow(row)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ebbnet.formats.cases.source.BLOCK_BYTES", block)
        cases, faults = read_path(path, is_variable="ABC".__contains__)
    assert (cases[30:], faults) == (expected, [])


def test_cells_of_any_length_that_differ_in_one_byte_are_told_apart(read):
    texts = [
        "a" * at + mark + "a" * rest for at in range(19) for rest in range(9) for mark in "aé+"
    ]
    cases, _ = read("A,B\n" + "".join(f"{text},{text[::-1]}\n" for text in texts * 2))
    assert [case for _, case in cases] == [{"A": text, "B": text[::-1]} for text in texts * 2]


def test_more_distinct_values_than_one_batch_holds(read, monkeypatch):
    monkeypatch.setattr("ebbnet.formats.cases.delimited.MOST_VALUES", 64)
    rows = [{"id": f"a-long-identifier-{n}", "n": str(n % 7)} for n in range(1000)]
    cases, _ = read("id,n\n" + "".join(f"{row['id']},{row['n']}\n" for row in rows))
    assert cases == list(enumerate(rows, 2))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*b'a,;"\r\n\t {}[]:\xff\x00']), max_size=40).map(bytes))
def test_any_bytes_are_read_or_refused(tmp_path_factory, contents):
    path = tmp_path_factory.getbasetemp() / "noise"
    path.write_bytes(contents)
    try:
        cases, faults = read_path(path)
    except EbbnetError as error:
        assert str(error).startswith(str(path))
    else:
        assert all(1 <= line <= len(contents.splitlines()) for line, _ in cases + faults)


def test_a_row_of_the_wrong_width_is_a_fault_and_the_rest_are_read(read):
    cases, faults = read(CLEAN + "yes,no\nyes,1,5,no\nno,2,yes\n")
    assert [line for line, _ in cases] == [2, 3, 6]
    assert [(line, reason[:19]) for line, reason in faults] == [
        (4, "the row has 2 cells"),
        (5, "the row has 4 cells"),
    ]


def test_a_total_is_no_case_unless_it_could_be_a_state(read):
    cases, faults = read("day,rain\n2024-01-01,3\n2024-01-02,4\nTotal,7\n")
    assert (len(cases), faults) == (2, [(4, "a total is not a case")])
    assert len(read("loss,cost\npartial,3\ntotal,7\n")[0]) == 2


def test_a_remark_above_json_lines_costs_only_its_own_line(read):
    cases, faults = read('// exported today\n{"a": 1}\n')
    assert (cases, [line for line, _ in faults]) == ([(2, {"a": 1})], [1])


def test_a_broken_json_line_is_a_fault(read):
    cases, faults = read('{"a": 1}\n{"a": \n3\n{"a": 2}\n')
    assert (cases, [line for line, _ in faults]) == ([(1, {"a": 1}), (4, {"a": 2})], [2, 3])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "no header"),
        ("A,A\n1,2\n", "line 1: the header has 'A' twice"),
        ('A,B\n1,2\n"3,4\n5,6\n', "line 3: a quote opens"),
        ("A,B\n1,2\n3,é\n".encode("cp1252"), "line 3 is not UTF-8.*--encoding"),
        ('{"A": "é"}'.encode("cp1252"), "line 1 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ('{\n "A": 1\n}\n', "jq -c"),
    ],
)
def test_an_unreadable_file_names_the_cause(read, contents, message):
    with pytest.raises(InvalidCase, match=message):
        read(contents)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(read, encoding):
    assert read("Lieu,B\nCafé,2\n".encode(encoding), encoding=encoding)[0][0][1]["Lieu"] == "Café"


def test_an_endless_line_is_refused(read):
    with pytest.raises(TooLarge, match="more than 16 MiB"):
        read(gzip.compress(b"A,B\n" + b"x" * (24 << 20), 1))


def test_a_list_on_one_line_is_bound_only_by_the_limit_on_lists(read, monkeypatch):
    contents = "[" + ",".join(['{"a": "%s"}' % ("x" * 20_000)] * 1000) + "]"
    assert len(read(contents)[0]) == 1000
    monkeypatch.setattr("ebbnet.formats.cases.source.MAX_DOCUMENT_BYTES", 4 << 20)
    with pytest.raises(TooLarge, match="more than 4 MiB; write it as JSON Lines"):
        read(contents)


def test_a_pipe_gives_its_cases_as_they_come(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as producer:
        monkeypatch.setattr(sys, "stdin", stdin)
        producer.write(b'{"A": 1}\n')
        with open_cases("-") as file:
            assert next(iter(file)).payloads == [b'{"A": 1}\n']
