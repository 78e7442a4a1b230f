"""HUGIN's table expressions, as far as they are exact: logic, arithmetic and two distributions.

An expression is respelled as Python so that `ast` can parse it. It is never run as Python: the
tree is walked here, with an array of one value a row for each term.
"""

import ast
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.errors import InvalidNetwork, TooLarge
from ebbnet.formats.networks.scanner import STRING, Attribute, fault, unquote, unsupported
from ebbnet.formats.networks.variable import Variable, certain

MAX_LENGTH = 100_000
MAX_DEPTH = 100
MAX_WORK = 10**8
TOKEN = re.compile(rf"{STRING}|[\d.]+(?:[eE][-+]?\d+)?|#?\w+|[<>=!]=|<>|\S", re.DOTALL)
SYMBOLS = {"^": "**", "=": "==", "<>": "!="}
OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Lt: np.less, ast.LtE: np.less_equal},
    **{ast.Gt: np.greater, ast.GtE: np.greater_equal},
}
OF_ONE: dict[str, Callable[..., Any]] = {
    **{"not": np.logical_not, "abs": np.abs, "floor": np.floor, "ceil": np.ceil},
    **{"sqrt": np.sqrt, "exp": np.exp, "log": np.log},
}
OF_MANY: dict[str, Callable[..., Any]] = {
    **{"and": np.logical_and, "or": np.logical_or},
    **{"min": np.minimum, "max": np.maximum, "mod": np.mod},
}


def evaluate(variable: Variable, model: Attribute, model_nodes: Sequence[str]) -> Floats:
    """The table of `model`, which has an expression for each configuration of `model_nodes`."""
    size = variable.rows * len(variable.states)
    if len(model.text) > MAX_LENGTH or len(model.text) * size > MAX_WORK:
        raise TooLarge(f"line {model.line}: the expression is too large; save its table instead")
    terms = _Terms(variable, model.line)
    try:
        tree = ast.parse(" ".join(map(_python, TOKEN.findall(model.text))), mode="eval").body
        expressions = tree.elts if isinstance(tree, ast.Tuple) else [tree]
        choice, choices = terms.configurations(model_nodes)
        if len(expressions) != choices:
            raise fault(model.line, f"{variable.name} needs {choices} expressions, one a case")
        with np.errstate(all="ignore"):
            value = terms.choose(choice, [terms.value(term, 0) for term in expressions])
        return terms.table(value)
    except InvalidNetwork:
        raise
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise terms.refusal("this form") from None


def _python(token: str) -> str:
    if token[0] == '"':
        return repr(unquote(token))
    if token[0] in "0123456789.":
        return repr(float(token))
    if token[0] == "#":
        return f"i{token[1:]}"
    return f"n{token}" if token.isidentifier() else SYMBOLS.get(token, token)


class _Terms:
    """A term is a value for each row, or a distribution: a whole table."""

    def __init__(self, variable: Variable, line: int) -> None:
        self._variable = variable
        self._line = line
        self._parents = {parent.name: parent for parent in variable.parents}

    def refusal(self, what: str) -> InvalidNetwork:
        feature = f"the expression of {self._variable.name} uses {what}"
        return unsupported(self._line, feature, "have HUGIN generate and save its table")

    def configurations(self, names: Sequence[str]) -> tuple[Any, int]:
        """Each row's configuration of some parents, and how many there are."""
        choice, count = np.zeros(self._variable.rows, np.int64), 1
        for name in names:
            index, size = self._index(name), len(self._parents[name].states)
            choice, count = choice * size + index, count * size
        return choice, count

    def value(self, term: ast.expr, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self.refusal(f"more than {MAX_DEPTH} levels")
        match term:
            case ast.Constant(value):
                return np.full(self._variable.rows, value)
            case ast.Name("ntrue" | "nfalse" as truth):
                return np.full(self._variable.rows, truth == "ntrue")
            case ast.Name(name):
                return self._index(name[1:]) * 1.0 if name[0] == "i" else self._parent(name[1:])
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name[1:], [self.value(term, depth + 1) for term in arguments])
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return OPERATORS[type(sign)](self.value(operand, depth + 1))
            case ast.BinOp(a, sign, b) | ast.Compare(a, [sign], [b]) if type(sign) in OPERATORS:
                return OPERATORS[type(sign)](self.value(a, depth + 1), self.value(b, depth + 1))
        raise self.refusal("this form")

    def choose(self, choice: Any, options: list[Any]) -> Any:
        """In each row, the option that `choice` numbers."""
        rows = np.arange(self._variable.rows)
        if any(option.ndim == 2 for option in options):
            options = [self.table(option, choice == at) for at, option in enumerate(options)]
        return np.stack(options)[choice, rows]

    def table(self, value: Any, used: Any = True) -> Floats:
        if value.ndim == 2:
            return np.asarray(value, np.float64)
        variable, used = self._variable, np.broadcast_to(used, len(value))
        results, places = np.unique(value[used], return_inverse=True)
        states = np.zeros(len(value), np.int64)
        states[used] = np.take([variable.state_of(r, self._line) for r in results.tolist()], places)
        return certain(variable, states.tolist(), self._line)

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if name == "if" and len(arguments) == 3:
            return self.choose(np.where(arguments[0], 0, 1), arguments[1:])
        if name in OF_ONE and len(arguments) == 1:
            return OF_ONE[name](arguments[0])
        if name in OF_MANY:
            return reduce(OF_MANY[name], arguments)
        if name == "Distribution":
            return np.stack(arguments, axis=1)
        if name == "NoisyOR":  # pairs of a cause and the chance that it is inhibited
            causes = zip(arguments[::2], arguments[1::2], strict=True)
            false = np.prod([np.where(cause, inhibited, 1) for cause, inhibited in causes], axis=0)
            return np.stack([false, 1 - false], axis=1)
        raise self.refusal(f"the function {name}")

    def _index(self, name: str) -> Any:
        if name not in self._parents:
            raise fault(self._line, f"{name} is not a parent of {self._variable.name}; add the arc")
        axis, shape = list(self._parents).index(name), self._variable.shape[:-1]
        return np.unravel_index(np.arange(self._variable.rows), shape)[axis]

    def _parent(self, name: str) -> Any:
        index, parent = self._index(name), self._parents[name]
        if parent.edges:
            raise self.refusal(f"the intervals of {name}")
        if list(parent.states) == ["false", "true"]:
            return index == 1
        return np.array(parent.values or parent.states)[index]
