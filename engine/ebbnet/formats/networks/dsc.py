"""Microsoft's DSC format, as bnlearn and MSBNx write it."""

import re

from ebbnet.formats.networks.bif import declared_states
from ebbnet.formats.networks.draft import Draft
from ebbnet.formats.networks.rows import Rows, heading, statements
from ebbnet.formats.networks.scanner import Scanner, fault, items, unsupported
from ebbnet.formats.networks.variable import Variable
from ebbnet.model.names import quote

CHOICE = re.compile(r"discrete\s*\[\s*\d+\s*\]\s*choice\s+of\s*\[(.*)\]", re.DOTALL)


def read(contents: bytes, draft: Draft) -> None:
    scanner = Scanner(contents)
    scanner.expect("belief")
    scanner.expect("network")
    draft.name = scanner.name()
    if scanner.sees("{"):
        scanner.skip_block()
    while not scanner.done:
        line, keyword = scanner.line, scanner.word()
        if keyword == "node":
            draft.declare(_variable(scanner, line))
        elif keyword == "probability":
            variable = draft.family(*heading(scanner.until("{;"), line), line)
            _table(draft, variable, *scanner.body())
        elif keyword == "properties":
            scanner.skip_block()
        else:
            raise fault(line, f"expected node or probability, found {quote(keyword)}")
    draft.require_tables()


def _variable(scanner: Scanner, line: int) -> Variable:
    variable = Variable(scanner.until("{;"), line)
    for line in scanner.block():
        if scanner.word() != "type":
            scanner.statement()
            continue
        kind = scanner.until("{;").lstrip(":= \t\n")
        choice = CHOICE.fullmatch(kind)
        variable.states = (
            items(choice[1]) if choice else declared_states(scanner, variable.name, kind, line)
        )
    return variable


def _table(draft: Draft, variable: Variable, body: str, start: int) -> None:
    keys = [{str(at): at for at in range(count)} for count in variable.shape[:-1]]
    rows = Rows(variable, keys, len(body))
    for statement, line in statements(body, start):
        if statement[0] == "(":
            rows.add(statement, line)
        elif statement.startswith(("function", "leak")):
            feature = f"{variable.name} is given by a causal independence function"
            raise unsupported(line, feature, "save it with a full table")
        elif statement.startswith("default") or not variable.parents:
            rows.add_default(statement.removeprefix("default"), line)
        else:
            raise fault(line, f"expected a row such as (0, 1): 0.2, 0.8, found {quote(statement)}")
    draft.fill(variable, rows.table(None, start), start)
