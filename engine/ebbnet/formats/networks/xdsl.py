"""GeNIe's XDSL: tables, deterministic nodes and noisy-MAX gates."""

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.formats.networks.draft import ROUNDING, Draft
from ebbnet.formats.networks.extras import PROPERTY, Extras
from ebbnet.formats.networks.markup import Element
from ebbnet.formats.networks.scanner import fault, numbers, unsupported
from ebbnet.formats.networks.variable import Variable, certain, doubtful_order

# It writes tables with the first parent fastest, against the format. Other releases may not.
BACKWARDS_WRITER = "aGrUM 3.3.1"
REMEDIES = {
    "equation": "discretise the network in GeNIe",
    "noisyadder": "change its type to General in GeNIe",
}


def read(root: Element, draft: Draft) -> None:
    draft.name = root.attributes.get("id", "")
    for properties in root.all("properties"):
        draft.extras = _extras(properties)
    for dynamic in root.all("dynamic"):
        if dynamic.children:
            raise unsupported(dynamic.line, "this is a dynamic network", "unroll it in GeNIe")
    nodes = root.only("nodes").children
    for node in nodes:
        draft.declare(_variable(node))
    genies = [genie for part in root.all("extensions") for genie in part.all("genie")]
    writer = genies[0].attributes.get("app", "") if genies else ""
    for node in nodes:
        parents = " ".join(node.texts("parents")).split()
        if writer == BACKWARDS_WRITER:
            parents.reverse()
        elif writer.startswith("aGrUM") and len(parents) > 1:
            raise doubtful_order(node.line)
        variable = draft.family(node.attributes["id"], parents, node.line)
        table, line = TABLES[node.tag](variable, node)
        draft.fill(variable, table, line)


def _variable(node: Element) -> Variable:
    name = node.attributes.get("id", "")
    if node.tag not in TABLES:
        remedy = REMEDIES.get(node.tag, "remove it")
        raise unsupported(node.line, f"{name} is a node of the kind <{node.tag}>", remedy)
    states = [state.attributes.get("id", "") for state in node.all("state")]
    return Variable(name, node.line, states, extras=_extras(node))


def _extras(owner: Element) -> Extras:
    for element in owner.all("property"):
        if element.attributes.get("id") == PROPERTY:
            return Extras.parse(element.text, element.line)
    return Extras()


def _full(variable: Variable, node: Element) -> tuple[Floats, int]:
    table = node.content("probabilities")
    return numbers(*table), table.line


def _deterministic(variable: Variable, node: Element) -> tuple[Floats, int]:
    results, line = node.content("resultingstates")
    return certain(variable, [variable.state_of(s, line) for s in results.split()], line), line


def _noisy_max(variable: Variable, node: Element) -> tuple[Floats, int]:
    """Each parent, and a leak, pushes the child to some state. The earliest of these wins."""
    text, line = node.content("parameters")
    parameters, width = numbers(text, line), len(variable.states)
    if len(parameters) != (sum(variable.shape[:-1]) + 1) * width:
        raise fault(line, f"{variable.name} needs a distribution for each parent state, and a leak")
    pushes = parameters.reshape(-1, width)
    if not ((pushes >= 0) & (pushes <= 1)).all() or (abs(pushes.sum(1) - 1) > ROUNDING).any():
        raise fault(line, f"each distribution in the parameters of {variable.name} must sum to 1")
    this_or_later = np.cumsum(pushes[:, ::-1], axis=1)[:, ::-1]
    combined = this_or_later[-1]
    for rows in _parameter_rows(variable, node):
        combined = combined[..., None, :] * this_or_later[rows]
    return np.maximum(-np.diff(combined, append=0), 0), line


def _parameter_rows(variable: Variable, node: Element) -> list[list[int]]:
    """For each state of each parent, which distribution is its own. `strengths` gives the order."""
    sizes = variable.shape[:-1]
    strengths = [state for size in sizes for state in range(size)]
    if node.all("strengths"):
        strengths = numbers(*node.content("strengths")).tolist()
    rows, start = [], 0
    for size in sizes:
        order = strengths[start : start + size]
        if sorted(order) != list(range(size)) or len(strengths) != sum(sizes):
            raise fault(node.line, f"the strengths of {variable.name} must list each state once")
        rows.append((start + np.argsort(order)).tolist())
        start += size
    return rows


TABLES = {"cpt": _full, "deterministic": _deterministic, "noisymax": _noisy_max}
