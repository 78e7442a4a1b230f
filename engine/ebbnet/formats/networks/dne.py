"""Netica's text format, DNET-1."""

import re

import numpy as np

from ebbnet.arrays import Floats
from ebbnet.formats.networks.draft import Draft
from ebbnet.formats.networks.intervals import interval_labels, number_label
from ebbnet.formats.networks.scanner import (
    Attribute,
    Attributes,
    Scanner,
    fault,
    items,
    numbers,
    unsupported,
)
from ebbnet.formats.networks.variable import Variable, certain, numbered_states, sized
from ebbnet.model.names import quote

UNDEFINED = re.compile(r"\*|@undef|@imposs")
NOTHING = Attribute("", 0)


def read(contents: bytes, draft: Draft) -> None:
    scanner = Scanner(contents)
    scanner.expect("bnet")
    draft.name = scanner.word()
    nodes = _nodes(scanner)
    scanner.take(";")
    if not scanner.done:
        raise unsupported(scanner.line, "a second network starts here", "give each its own file")
    for variable, attributes in nodes:
        draft.declare(_with_states(variable, attributes))
    for variable, attributes in nodes:
        _table(draft, variable, attributes)
    draft.require_tables()


def _nodes(scanner: Scanner) -> list[tuple[Variable, Attributes]]:
    """The chance nodes, each with its own attributes over those of the classes that it names."""
    classes: dict[str, Attributes] = {}
    nodes = []
    for line in scanner.block():
        words = items(scanner.until("={;"))
        is_class = words[:2] == ["define", "node"]
        if len(words) < 2 + is_class or words[is_class] != "node":
            _skip(scanner)
            continue
        name, *bases = words[1 + is_class :]
        attributes: Attributes = {}
        for base in bases:
            if base not in classes:
                raise fault(line, f"{name} inherits from {quote(base)}; define that above it")
            attributes |= classes[base]
        attributes |= _attributes(scanner)
        if is_class:
            classes[name] = attributes
        elif _is_chance(name, line, attributes):
            nodes.append((Variable(name, line), attributes))
    return nodes


def _attributes(scanner: Scanner) -> Attributes:
    attributes = {}
    for line in scanner.block():
        name = scanner.word()
        assigned = scanner.take("=")
        text = scanner.until("={;}")
        if scanner.sees("{"):
            scanner.skip_block()
        else:
            scanner.expect(";")
        if assigned:
            attributes[name] = Attribute(text, line)
    return attributes


def _skip(scanner: Scanner) -> None:
    scanner.until("{;")
    if not scanner.take(";"):
        scanner.skip_block()


def _is_chance(name: str, line: int, attributes: Attributes) -> bool:
    """Constants are notes, or feed equations whose results are in the tables already."""
    kind = attributes.get("kind", Attribute("NATURE", line)).text
    if kind not in ("NATURE", "CONSTANT", "ASSUME"):
        raise unsupported(line, f"{name} is a {kind} node", "remove it")
    delays = attributes.get("delays", NOTHING)
    if re.search("[1-9A-Za-z]", delays.text):
        raise unsupported(delays.line, f"{name} has a time delay", "expand time in Netica first")
    return kind == "NATURE"


def _with_states(variable: Variable, attributes: Attributes) -> Variable:
    levels = numbers(*attributes.get("levels", NOTHING)).tolist()
    titles = items(attributes.get("statetitles", NOTHING).text)
    if attributes.get("discrete", NOTHING).text == "FALSE":
        if not levels:
            raise unsupported(variable.line, f"{variable.name} is continuous", "discretise it")
        variable.falling = levels[0] > levels[-1]
        variable.edges = levels[::-1] if variable.falling else levels
        spare = interval_labels(variable.edges)[:: -1 if variable.falling else 1]
    elif levels:
        variable.values, spare = levels, list(map(number_label, levels))
    else:
        counts = numbers(*attributes.get("numstates", NOTHING))
        spare = numbered_states(counts[0], variable.line) if len(counts) else []
    usable_titles = titles if all(titles) and len(set(titles)) == len(titles) else []
    variable.states = items(attributes.get("states", NOTHING).text) or usable_titles or spare
    return variable


def _table(draft: Draft, variable: Variable, attributes: Attributes) -> None:
    parents = attributes.get("parents", Attribute("", variable.line))
    draft.family(variable.name, items(parents.text), parents.line)
    if probs := attributes.get("probs"):
        draft.fill(variable, _probabilities(draft, variable, probs), probs.line)
    elif results := attributes.get("functable"):
        states = _results(variable, results)
        draft.fill(variable, certain(variable, states, results.line), results.line)
    elif equation := attributes.get("equation"):
        feature = f"{variable.name} has only an equation"
        raise unsupported(equation.line, feature, "use Netica's Equation to Table first")
    if counts := attributes.get("numcases"):
        draft.fill_experience(variable, _numbers(counts), counts.line)


def _numbers(attribute: Attribute) -> Floats:
    return numbers(*attribute._replace(text=UNDEFINED.sub("nan", attribute.text)))


def _probabilities(draft: Draft, variable: Variable, probs: Attribute) -> Floats:
    table = sized(variable, _numbers(probs), probs.line).reshape(variable.rows, -1)
    undefined = np.isnan(table).all(axis=1)
    if undefined.any():
        draft.doubt(probs.line, f"{variable.name} has undefined rows, which are taken as uniform")
        table[undefined] = 1 / len(variable.states)
    return table


def _results(variable: Variable, results: Attribute) -> list[int]:
    """A function's results: states by name, by `#index`, or by a number that they cover."""
    named = {state: at for at, state in enumerate(variable.states)}
    named |= {f"#{at}": at for at in range(len(variable.states))}
    return [
        named[word] if word in named else variable.state_of(word, results.line)
        for word in items(results.text)
    ]
