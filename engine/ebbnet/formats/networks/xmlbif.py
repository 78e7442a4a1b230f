"""XMLBIF: version 0.3, as Weka, pgmpy and aGrUM write it, and JavaBayes' earlier form."""

from ebbnet.formats.networks.draft import Draft
from ebbnet.formats.networks.markup import Element
from ebbnet.formats.networks.rows import Rows, by_name
from ebbnet.formats.networks.scanner import numbers, unsupported
from ebbnet.formats.networks.variable import Variable, child_slowest


def read(root: Element, draft: Draft) -> None:
    network = root.only("network")
    draft.name = "".join(network.texts("name"))
    for element in network.all("variable"):
        draft.declare(_variable(element))
    for element in network.all("definition", "probability"):
        variable = draft.family(element.only("for").text, element.texts("given"), element.line)
        if element.tag == "probability":
            _older_table(draft, variable, element)
        else:
            table = element.content("table")
            draft.fill(variable, numbers(*table), table.line)
    draft.require_tables()


def _variable(element: Element) -> Variable:
    name = element.only("name").text
    for kind in (element.attributes.get("type", "nature"), *element.texts("type")):
        if kind.lower() not in ("nature", "discrete", "chance"):
            raise unsupported(element.line, f"{name} is a {kind} variable", "remove it")
    return Variable(name, element.line, element.texts("outcome", "value"))


def _older_table(draft: Draft, variable: Variable, element: Element) -> None:
    rows, whole = Rows(variable, by_name(variable), 0), None
    for part in element.children:
        if part.tag == "table":
            whole = child_slowest(variable, numbers(part.text, part.line), part.line)
        elif part.tag == "default":
            rows.add_default(*part.content("table"))
        elif part.tag == "entry":
            rows.add_under(part.texts("value"), *part.content("table"))
    draft.fill(variable, rows.table(whole, element.line), element.line)
