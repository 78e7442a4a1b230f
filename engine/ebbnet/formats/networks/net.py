"""HUGIN's NET language, as HUGIN, GeNIe, SamIam and bnlearn write it."""

import math
from typing import NamedTuple

from ebbnet.formats.networks.draft import Draft
from ebbnet.formats.networks.expressions import evaluate
from ebbnet.formats.networks.extras import PROPERTY, Extras
from ebbnet.formats.networks.intervals import interval_labels, number_label
from ebbnet.formats.networks.rows import heading
from ebbnet.formats.networks.scanner import (
    C_COMMENT,
    Attribute,
    Attributes,
    Scanner,
    fault,
    items,
    numbers,
    unsupported,
)
from ebbnet.formats.networks.variable import Variable
from ebbnet.model.names import quote

# pyAgrum cannot read "-infinity", so we write this number for it.
ENDLESS = 1e308
OTHER_NODES = {
    "continuous": "discretise it",
    "decision": "remove the decision and utility nodes",
    "utility": "remove the decision and utility nodes",
    "function": "replace it with a chance node",
    "temporal": "unroll the time slices into one network",
    "instance": "have HUGIN save the unfolded network (its runtime domain)",
}


class Potential(NamedTuple):
    heading: str
    line: int
    attributes: Attributes


def read(contents: bytes, draft: Draft) -> None:
    scanner = Scanner(contents, rf"%[^\n]*|{C_COMMENT}")
    potentials: list[Potential] = []
    classes = []
    while not scanner.done:
        line, keyword = scanner.line, scanner.word()
        if keyword == "net":
            if not (scanner.done or scanner.sees("{")):
                raise unsupported(line, "this looks like GeNIe's older DSL", "save it as XDSL")
            _header(draft, _attributes(scanner))
        elif keyword == "class":
            classes.append(line)
            draft.variables.clear()  # so that an instance is met, and named, before any clash
            _class(scanner, draft, potentials)
        else:
            _element(scanner, keyword, line, draft, potentials)
    if len(classes) > 1:
        raise unsupported(classes[1], "a second class starts here", "save each in its own file")
    for potential in potentials:
        _table(draft, potential)
    for variable in draft.variables.values():
        if potentials and variable.table_line is None:
            draft.doubt(variable.line, f"{variable.name} has no potential, so it is uniform")


def _class(scanner: Scanner, draft: Draft, potentials: list[Potential]) -> None:
    draft.name = scanner.word()
    for line in scanner.block():
        keyword = scanner.word()
        if scanner.take("="):
            scanner.statement()
        else:
            _element(scanner, keyword, line, draft, potentials)


def _element(
    scanner: Scanner, keyword: str, line: int, draft: Draft, potentials: list[Potential]
) -> None:
    if keyword == "discrete":
        keyword = scanner.word()
    if keyword == "node":
        draft.declare(_variable(scanner.word(), line, _attributes(scanner)))
    elif keyword == "potential":
        potentials.append(Potential(scanner.until("{;"), line, _attributes(scanner)))
    elif keyword in OTHER_NODES:
        name = scanner.word()
        name = scanner.word() if name in ("node", "clone") else name
        raise unsupported(line, f"{name} is a node of the kind {keyword!r}", OTHER_NODES[keyword])
    else:
        raise fault(line, f"expected node or potential, found {quote(keyword)}")


def _attributes(scanner: Scanner) -> Attributes:
    attributes = {}
    for line in scanner.block():
        name = scanner.word()
        scanner.expect("=")
        # Stopping at = shows a lost semicolon, which would swallow the next attribute.
        text = scanner.until(";{}" if name == "model_data" else "=;{}")
        scanner.expect(";")
        attributes[name] = Attribute(text, line)
    return attributes


def _text(attributes: Attributes, name: str) -> str:
    """Strings that follow one another are one string."""
    return "".join(items(attributes[name].text)) if name in attributes else ""


def _extras(attributes: Attributes) -> Extras:
    if PROPERTY not in attributes:
        return Extras()
    return Extras.parse(_text(attributes, PROPERTY), attributes[PROPERTY].line)


def _header(draft: Draft, attributes: Attributes) -> None:
    draft.name, draft.extras = _text(attributes, "name"), _extras(attributes)


def _variable(name: str, line: int, attributes: Attributes) -> Variable:
    variable = Variable(name, line, extras=_extras(attributes))
    labels = items(attributes["states"].text) if "states" in attributes else []
    subtype = _text(attributes, "subtype")
    spare = ["false", "true"] if subtype == "boolean" else list(map(str, range(len(labels))))
    if subtype in ("interval", "number") and "state_values" in attributes:
        values = numbers(*attributes["state_values"]).tolist()
        if subtype == "interval":
            variable.edges = [v * math.inf if abs(v) >= ENDLESS else v for v in values]
            spare = interval_labels(variable.edges)
        else:
            variable.values, spare = values, list(map(number_label, values))
    # HUGIN leaves labels empty, or stale, where the subtype says what the states are.
    unlabelled = not labels or (not all(labels) and len(labels) == len(spare))
    variable.states = spare if unlabelled else labels
    return variable


def _table(draft: Draft, potential: Potential) -> None:
    line, attributes = potential.line, potential.attributes
    child, parents = heading(potential.heading, line)
    if parents and "|" not in potential.heading:
        raise unsupported(line, "this is a joint potential", "put | before the parents")
    variable = draft.family(child, parents, line)
    if data := attributes.get("data"):
        draft.fill(variable, numbers(*data), data.line, weights=True)
    elif _text(attributes, "model_data"):
        model, cases = attributes["model_data"], attributes.get("model_nodes")
        table = evaluate(variable, model, items(cases.text) if cases else [])
        draft.fill(variable, table, model.line, weights=True)
    if experience := attributes.get("experience"):
        draft.fill_experience(variable, numbers(*experience), experience.line)
    if fading := attributes.get("fading"):
        draft.doubt(fading.line, f"the fading table of {child} is not used; set its mss instead")
