"""One small network in every format, in the less usual forms that each allows."""

RAIN = [0.2, 0.8]
WIND = [0.5, 0.3, 0.2]
# Rain slowest, then Wind, then Wet. As a noisy-OR: rain 0.8, gale 0.5, breeze 0.25, leak 0.2.
WET = [[[0.92, 0.08], [0.88, 0.12], [0.84, 0.16]], [[0.6, 0.4], [0.4, 0.6], [0.2, 0.8]]]

BIF_VARIABLES = """network "Garden" { property site = http://example.org/a; }
variable Rain { type discrete[2] { yes, no }; property "note = a ; and a }"; }
variable "Wind" { /* three; } */ type discrete [ 3 ] { "gale" "breeze" "calm" }; }
variable Wet { type discrete [2] {yes no}; }
probability ( Rain ) { default 0.2, 0.8; }
probability ( "Wind" ) { table .5 3e-1 // ;
  2.0E-001 ; }
"""
NET_NODES = """% a comment with a " and a {
net { name = "Gar" "den"; note = "100% \\"sure\\"; {"; }
discrete node Rain { states = ("yes" "no"); position = (1 2); }
node Wind { states = ("gale" "breeze" "calm"); }
node Wet { states = ("yes" "no"); }
potential (Rain |) { data = (20 80); }
potential (Wind) { data = 0.5 0.3 0.2; }
"""
XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="Garden"><nodes>
<cpt id="Rain"><state id="yes"/><state id="no"/><probabilities>0.2 0.8</probabilities></cpt>
<cpt id="Wind"><state id="gale"/><state id="breeze"/><state id="calm"/>
  <probabilities>0.5 0.3
  0.2</probabilities></cpt>
{}
</nodes></smile>"""
XMLBIF = """<BIF VERSION="0.3"><NETWORK><NAME>Garden</NAME>
<VARIABLE TYPE="nature"><NAME>Rain</NAME><OUTCOME>yes</OUTCOME><OUTCOME> no </OUTCOME></VARIABLE>
<VARIABLE><NAME>Wind</NAME>
  <OUTCOME>gale</OUTCOME><OUTCOME>breeze</OUTCOME><OUTCOME><![CDATA[calm]]></OUTCOME></VARIABLE>
<variable><name>Wet</name><outcome>yes</outcome><outcome>no</outcome></variable>
<DEFINITION><FOR>Rain</FOR><TABLE>0.2 <!-- dry --> 0.8</TABLE></DEFINITION>
<DEFINITION><FOR>Wind</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
{}
</NETWORK></BIF>"""
FAMILY = "<FOR>Wet</FOR><GIVEN>Rain</GIVEN><GIVEN>Wind</GIVEN>"
BY_ROW = ".92 .08 .88 .12 .84 .16 .6 .4 .4 .6 .2 .8"
BY_STATE = ".92 .88 .84 .6 .4 .2 .08 .12 .16 .4 .6 .8"

FILES = {
    "bif rows": BIF_VARIABLES
    + """probability ( Wet | Rain, Wind ) {
  (no, gale) 0.6, 0.4; (yes, gale) 0.92, 0.08;
  ("yes" "breeze") .88 .12;
  property a = b;
  default 0.2 0.8;
  ( no,breeze ) 0.4, 0.6;
  (yes calm) 0.84, 0.16;
}""",
    "bif table": BIF_VARIABLES + f'probability ( "Wet" "Rain" "Wind" ) {{ table {BY_STATE}; }}',
    "net": NET_NODES + f"potential (Wet | Rain Wind) {{ data = ({BY_ROW}); }}",
    "net expression": NET_NODES
    + """potential (Wet | Rain Wind) { model_nodes = (Rain); model_data = (
  if (Wind == "gale", Distribution (92, 8), Distribution (88 - 4 * (#Wind - 1), 8 + 2^2 * #Wind)),
  Distribution (3 - #Wind, max (2 + #Wind, -1)) ); }""",
    "dsc": """belief network "Garden" { version is 1; }
properties { type note = string; }
node Rain { name: "Is it {raining}?"; type: discrete[2] = {"yes", "no"}; position: (1, 2); }
node Wind { type = discrete[3] choice of ["gale", "breeze", "calm"]; }
node Wet { type : discrete [ 2 ] = { "yes", "no" }; }
probability(Rain) { 0.2, 0.8; }
probability(Wind) { 0.5, 0.3, 0.2; }
probability(Wet | Rain, Wind) {
  (1, 0): 0.6, 0.4; (0, 0) = 0.92, 0.08; (0,1): .88, .12; (1, 1) : .4, .6; (0, 2): .84, .16;
  default: 0.2, 0.8;
}""",
    "dne": """// ~->[DNET-1]->~
bnet Garden {
comment = "two \\
    lines; }";
visual V1 { nodefont = font {shape= "Arial"; size= 10;}; };
define node YesNo { kind = NATURE; discrete = TRUE; states = (yes, no); };
node TITLE1 { kind = CONSTANT; discrete = FALSE; parents = (); };
node Rain (YesNo) { probs = (0.2, 0.8); visual V1 { link 1 { path = ((1, 2)); }; }; };
node Wind { numstates = 3; statetitles = ("gale", "breeze", "calm"); probs = (.5, .3, .2); };
node Wet (YesNo) { parents = (Rain, Wind); probs = // yes no ;
  (((.92, .08), (.88, .12), (.84, .16)), ((.6, .4), (.4, .6), (.2, .8))); };
};""",
    "xdsl noisy-max": XDSL.format(
        """<noisymax id="Wet"><state id="yes"/><state id="no"/><parents>Rain Wind</parents>
<strengths>1 0 1 2 0</strengths>
<parameters>0 1 .8 .2 .25 .75 0 1 .5 .5 .2 .8</parameters></noisymax>"""
    ),
    "xmlbif": XMLBIF.format(f"<DEFINITION>{FAMILY}<TABLE>{BY_ROW}</TABLE></DEFINITION>"),
    "older xmlbif": XMLBIF.format(
        f"""<PROBABILITY>{FAMILY}<TABLE>{BY_STATE.replace(".92", ".5")}</TABLE>
<ENTRY><VALUE>yes</VALUE><VALUE>gale</VALUE><TABLE>.92 .08</TABLE></ENTRY></PROBABILITY>"""
    ),
    "uai": f"BAYES\n3\n2 3 2 # ok\n3\n3 0 1 2\n1 0\n1 1\n\n12\n{BY_ROW}\n2 .2 .8\n3\n.5 .3\n.2\n",
}
