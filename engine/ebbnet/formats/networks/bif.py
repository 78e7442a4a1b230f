"""The Bayesian Interchange Format, as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

import re

from ebbnet.formats.networks.draft import Draft
from ebbnet.formats.networks.extras import PROPERTY, Extras
from ebbnet.formats.networks.rows import Rows, by_name, heading, names, statements
from ebbnet.formats.networks.scanner import Scanner, fault, numbers, unquote, unsupported
from ebbnet.formats.networks.variable import Variable, child_slowest
from ebbnet.model.names import quote

DISCRETE = re.compile(r"discrete\s*\[\s*(\d{1,9})\s*\]", re.IGNORECASE)
OUR_PROPERTY = re.compile(rf'{PROPERTY}\s*=\s*"(.*)"', re.DOTALL)


def read(contents: bytes, draft: Draft) -> None:
    scanner = Scanner(contents)
    tables = []
    while not scanner.done:
        line, keyword, title = scanner.line, scanner.word().lower(), scanner.until("{;")
        if keyword == "network":
            network = _variable(scanner, title, line)
            draft.name, draft.extras = network.name, network.extras
        elif keyword == "variable":
            draft.declare(_variable(scanner, title, line))
        elif keyword == "probability":
            tables.append((title, line, *scanner.body()))
        else:
            raise fault(line, f"expected variable or probability, found {quote(keyword)}")
        scanner.take(";")
    for title, line, body, body_line in tables:
        variable = draft.family(*heading(title, line, draft.variables), line)
        _table(draft, variable, body, body_line)
    draft.require_tables()


def declared_states(scanner: Scanner, name: str, kind: str, line: int) -> list[str]:
    """The states that follow the type `kind`: `discrete [2]`, then `{a, b}`."""
    count = DISCRETE.match(kind)
    if not count:
        raise unsupported(line, f"{name} is of the type {quote(kind)}", "make it discrete")
    listed, _ = scanner.body()
    states = names(listed + "," if int(count[1]) == 1 else listed)
    if len(states) != int(count[1]):
        raise fault(line, f"{name} declares {count[1]} states but lists {len(states)}")
    return states


def _variable(scanner: Scanner, title: str, line: int) -> Variable:
    variable, pieces = Variable(unquote(title), line), []
    for line in scanner.block():
        keyword = scanner.word().lower()
        if keyword == "type":
            variable.states = declared_states(scanner, variable.name, scanner.until("{;"), line)
        elif keyword != "property":
            raise fault(line, f"expected type or property, found {quote(keyword)}")
        elif ours := OUR_PROPERTY.fullmatch(scanner.until(";")):
            pieces.append((ours[1], line))
    if pieces:
        variable.extras = Extras.parse("".join(text for text, _ in pieces), pieces[0][1])
    return variable


def _table(draft: Draft, variable: Variable, body: str, start: int) -> None:
    rows, whole = Rows(variable, by_name(variable), len(body)), None
    for statement, line in statements(body, start):
        if statement[0] == "(":
            rows.add(statement, line)
        elif statement[:5].lower() == "table":
            whole = child_slowest(variable, numbers(statement[5:], line), line)
        elif statement[:7].lower() == "default":
            rows.add_default(statement[7:], line)
        elif statement[:8].lower() != "property":
            raise fault(line, f"expected a row, table or default, found {quote(statement)}")
    draft.fill(variable, rows.table(whole, start), start)
