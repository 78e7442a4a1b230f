import gzip
import math
import random
import re
import warnings

import numpy as np
import pytest

import ebbnet
from ebbnet import InvalidNetwork, TooLarge
from tests.formats.grammars import BY_ROW, BY_STATE, FILES, NET_NODES, RAIN, WET, WIND, XDSL

AGRUM = '<extensions><genie app="aGrUM 9.0.0"/></extensions>'


@pytest.fixture
def load(tmp_path):
    def load(contents):
        path = tmp_path / "garden.txt"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return ebbnet.load(path)

    return load


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_same_network(load, form, line_end):
    network = load("\ufeff" + FILES[form].replace("\n", line_end))
    for variable, table in zip(network.variables, (RAIN, WIND, WET), strict=True):
        np.testing.assert_allclose(network.table(variable), table, atol=1e-15)
    if form != "uai":
        assert (network.name, network.parents("Wet")) == ("Garden", ("Rain", "Wind"))
        assert network.states("Wind") == ("gale", "breeze", "calm")


@pytest.mark.parametrize(
    ("form", "old", "new", "message"),
    [
        ("bif rows", "(no, gale)", "(no, storm)", "line 9: Wind has no state 'storm'"),
        ("bif rows", "(no, gale)", "(yes, calm)", "line 14: Wet given Rain=yes, Wind=calm is"),
        ("bif rows", "default 0.2 0.8;", "", "Wet given Rain=no, Wind=calm has no probabilities"),
        ("bif rows", ".88 .12", ".88 .1 .02", "line 10: Wet has 2 states, but this row has 3"),
        ("bif rows", ".88 .12", ".88 .22", "Wet given Rain=yes, Wind=breeze sum to 1.1"),
        ("bif rows", ".88 .12", ".88 l2", "expected a number, found 'l2'"),
        ("bif rows", ".88 .12", "1.12 -.12", "needs numbers of 0 or more"),
        ("bif rows", "Rain, Wind", "Rain, Sun", "line 8: 'Sun' is not a variable"),
        ("bif rows", "discrete [2]", "continuous", "line 4: Wet is of the type 'continuous'"),
        ("bif rows", "[ 3 ]", "[ 4 ]", "line 3: Wind declares 4 states but lists 3"),
        ("bif table", BY_STATE, BY_ROW, "line 8: .* not 1; check them and their order"),
        ("bif table", "probability ( Rain )", "//", "line 2: Rain has no probabilities"),
        ("net", ".2 .8)", ".2)", "line 8: the table of Wet has 11 numbers; it needs 6 rows of 2"),
        ("net", "Wet | Rain", "Wet Rain", "line 8: this is a joint potential"),
        ("net", "(Rain |) { data = (20 80); }", "(Rain | Wet) { }", "cycle"),
        ("net", "node Wet", "node Rain", "line 5: Rain is declared twice"),
        ("net", "data = (20 80);", "experience = (1 2);", "line 6: the experience of Rain"),
        ("net", "position", 'ebbnet = "v:2"; x', "line 3: .* upgrade ebbnet"),
        ("net expression", "max", "Normal", "line 8: .* uses the function Normal"),
        ("net expression", "#Wind - 1", "Sun", "line 8: Sun is not a parent of Wet"),
        ("net", "(20 80);", "(20 80); x = 1 experience = 5;", "line 6: expected ';'"),
        ("dne", "parents = (Rain", 'title = "x" parents = (Rain', "line 10: expected ';'"),
        ("dsc", "default:", "function: max;", "line 10: .* causal independence"),
        ("dne", "kind = CONSTANT", "kind = DECISION", "line 7: TITLE1 is a DECISION node"),
        ("dne", "probs = (0.2, 0.8)", 'equation = "x"', "line 8: Rain has only an equation"),
        ("dne", "parents = (Rain, Wind)", "delays = ((1))", "line 10: Wet has a time delay"),
        ("dne", "numstates = 3", "discrete = FALSE", "line 9: Wind is continuous"),
        ("xdsl noisy-max", "noisymax", "noisyadder", "line 7: .* <noisyadder>"),
        ("xdsl noisy-max", "1 2 0<", "1 1 0<", "line 7: the strengths of Wet"),
        ("xmlbif", '"nature"', '"utility"', "line 2: Rain is a utility variable"),
        ("xmlbif", "</FOR><T", "<T", "line 6: the XML is not well formed"),
        ("xmlbif", "<BIF ", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF ', "line 1: entities"),
        ("net", "net {", "net Garden {", "line 2: this looks like GeNIe's older DSL"),
        ("uai", "3 0 1 2", "3 0 1 2 # Wet", "line 5: aGrUM seems to have written"),
        ("xdsl noisy-max", "</smile>", AGRUM + "</smile>", "line 7: aGrUM seems to have written"),
        ("uai", "BAYES", "Rain,Wind", "not a network that ebbnet can read"),
    ],
)
def test_a_fault_is_named_with_its_line(load, form, old, new, message):
    assert old in FILES[form]
    with pytest.raises(InvalidNetwork, match=f"garden.txt: .*{message}"):
        load(FILES[form].replace(old, new))


def test_stray_bytes_matter_only_in_names(load):
    assert load(FILES["net"].replace("sure", "sûr").encode("latin-1")).name == "Garden"
    with pytest.raises(InvalidNetwork, match="line 4: a name is not UTF-8"):
        load(FILES["net"].replace("calm", "calmé").encode("latin-1"))
    declared = FILES["xdsl noisy-max"].replace("calm", "calmé").encode("latin-1")
    assert load(declared).states("Wind")[2] == "calmé"


def test_bif_names_with_spaces_and_brackets(load):
    network = load("""network x {}
        variable Age group { type discrete [ 2 ] { [0_18], (18_99] }; }
        variable Risk { type discrete [ 2 ] { very low, high }; }
        probability ( Age group ) { table 0.25, 0.75; }
        probability ( Risk | Age group ) { ((18_99]) 0.5, 0.5; ([0_18]) 1, 0; }""")
    assert network.states("Risk") == ("very low", "high")
    assert network.table("Risk").tolist() == [[1, 0], [0.5, 0.5]]
    assert network.node("Age group").edges == (0, math.nextafter(18, 19), 99)


def test_hugin_subtypes_name_unlabelled_states_and_take_results(load):
    network = load("""net {}
        node A { states = ("" ""); subtype = boolean; }
        node N { states = ("" "" ""); subtype = number; state_values = (1 2 4.5); }
        node I { states = ("" ""); subtype = interval; state_values = (-infinity 3 infinity); }
        node Or { states = ("" ""); subtype = boolean; }
        potential (A) { experience = -1; }
        potential (N | A) { experience = (5 -1); model_data = (if (not (A), 4.5, 1 + 1)); }
        potential (I | N) { model_data = (N * 1.5); }
        potential (Or | A N) { model_data = (NoisyOR (A, 0.5, N >= 2, 0.25)); }""")
    assert [network.states(name) for name in "ANI"] == [
        ("false", "true"),
        ("1", "2", "4.5"),
        ("-inf..3", "3..inf"),
    ]
    assert network.table("N").tolist() == [[0, 0, 1], [0, 1, 0]]
    assert network.table("I").tolist() == [[1, 0], [0, 1], [0, 1]]
    assert network.table("Or")[..., 0].tolist() == [[1, 0.25, 0.25], [0.5, 0.125, 0.125]]
    np.testing.assert_array_equal(network.ess("N"), [5, np.nan])


def test_netica_levels_may_fall_and_functions_may_give_numbers(load):
    network = load("""bnet x {
        node T { discrete = FALSE; states = (hot, mild, cold); levels = (INFINITY, 25, 5, -40);
                 probs = (0.1, 0.6, 0.3); };
        node U { discrete = FALSE; levels = (2, 1, 0); parents = (T); functable = (1.5, #1, 0.5);
                 numcases = (7, 8, *); };
        };""")
    assert (network.states("T"), network.node("T").edges) == (
        ("cold", "mild", "hot"),
        (-40, 5, 25, math.inf),
    )
    assert network.table("T").tolist() == pytest.approx([0.3, 0.6, 0.1])
    assert network.states("U") == ("0..1", "1..2")
    assert network.table("U").tolist() == [[1, 0], [1, 0], [0, 1]]
    np.testing.assert_array_equal(network.ess("U"), [np.nan, 8, 7])


def test_a_deterministic_node_of_genie(load):
    node = """<deterministic id="Wet"><state id="yes"/><state id="no"/><parents>Rain</parents>
        <resultingstates>no yes</resultingstates></deterministic>"""
    assert load(XDSL.format(node)).table("Wet").tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("contents", "doubt"),
    [
        (NET_NODES, "line 5: Wet has no potential"),
        (NET_NODES + "potential (Wet) { fading = 0.9; }", "line 8: the fading table of Wet"),
        (re.sub(r"\(\(\(.*\)\)\)", "(" + "*, " * 11 + "*)", FILES["dne"]), "Wet has undefined"),
    ],
)
def test_what_is_assumed_or_left_out_is_a_warning(load, contents, doubt):
    with pytest.warns(UserWarning, match=doubt):
        assert (load(contents).table("Wet") == 0.5).all()


MANY = [f"P{number}" for number in range(40)]
BINARY_NODES = "".join(f'node {name} {{ states = ("a" "b"); }}' for name in [*MANY, "C"])


@pytest.mark.parametrize(
    "contents",
    [
        f"net {{}} {BINARY_NODES} potential (C | {' '.join(MANY)}) {{}}",
        "BAYES 1 999999999999 0",
        "BAYES 999999999 " + "30000 " * 100,
        "bnet x { node A { numstates = 1e15; }; };",
        "<BIF>" + "<a>" * 100_000,
        NET_NODES + f"potential (Wet) {{ model_data = ({'1+' * 100_000}1); }}",
    ],
    ids=range(6),
)
def test_a_small_file_cannot_ask_for_much(load, contents):
    with pytest.raises(TooLarge, match="line"):
        load(contents)


def test_the_size_limit_counts_uncompressed_bytes(load, monkeypatch):
    monkeypatch.setattr("ebbnet.formats.networks.MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(TooLarge, match="more than 1 MiB"):
        load(gzip.compress(b" " * (2 << 20)))


def test_nesting_does_not_reach_the_stack(load):
    deep = 200_000
    assert load(FILES["net"].replace("(20 80)", "(" * deep + "20 80" + ")" * deep))
    assert load(FILES["dne"].replace("size= 10;", "a {" * deep + "}" * deep))
    for term in ("(" * 5000 + "1" + ")" * 5000, "-" * 5000 + "1", "1+" * 5000 + "1"):
        with pytest.raises(InvalidNetwork, match="the expression of Wet"):
            load(NET_NODES + f"potential (Wet) {{ model_data = ({term}); }}")


NOISE = [*'(){}[];,|"\\=<>/*%#-\n\0é', "", "1e999", "nan", "0", "9" * 5000, "Rain", "/*", "node"]


def mutated(text, rng):
    pieces = re.findall(r"[\w.]+|.", text, re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at : at + rng.choice([0, 1, 1, 1, 8])] = [rng.choice(rng.choice([NOISE, pieces]))]
    return "".join(pieces)


@pytest.mark.parametrize("form", FILES)
def test_any_damage_gives_a_sound_network_or_our_error(load, form):
    rng, text = random.Random(form), FILES[form]
    cuts = [text[:end] for end in range(0, len(text), 7)]
    for contents in [*cuts, *(mutated(text, rng) for _ in range(400))]:
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                network = load(contents)
        except (InvalidNetwork, TooLarge):
            continue
        assert np.allclose(network.structure.row_sums(network.probabilities), 1), contents
