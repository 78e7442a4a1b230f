"""A first network from cases alone: `columns` chooses states, `tree` arcs, and `tables` numbers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ebbnet.errors import InvalidCase, InvalidSetting, TooLarge, UnknownVariable
from ebbnet.model.cases import MISSING
from ebbnet.model.names import Names, fold, listing, quote
from ebbnet.model.network import Network
from ebbnet.model.node import Node
from ebbnet.model.structure import Structure
from ebbnet.model.vocabulary import Vocabulary
from ebbnet.proposal.columns import Column, Unusable
from ebbnet.proposal.tables import smoothed_table
from ebbnet.proposal.tree import tree_parents

BINS = 8
MAX_BINS = 100
MAX_COLUMNS = 1000


class Proposal(NamedTuple):
    """`left_out` and `doubts` give a reason for each column that they name."""

    network: Network
    target: str | None
    left_out: dict[str, str]
    doubts: dict[str, str]


def propose(
    columns: Mapping[str, Sequence[str]],
    target: str | None = None,
    bins: int = BINS,
    ignore: Iterable[str] = (),
    alike: Mapping[str, str] | None = None,
) -> Proposal:
    """A tree-augmented naive Bayes network (Friedman, Geiger & Goldszmidt 1997), fitted to cases.

    `columns` holds each field's values as text, in the order in which the cases came. Without a
    target, the network is the tree alone (Chow & Liu 1968). A column in `alike` takes the states
    of the one that is named for it.
    """
    if not 2 <= bins <= MAX_BINS:
        raise InvalidSetting(f"bins must be from 2 to {MAX_BINS}, not {bins}")
    ignored = {find_field(name, list(columns)) for name in ignore}
    columns = {name: texts for name, texts in columns.items() if name not in ignored}
    if len(columns) > MAX_COLUMNS:
        raise TooLarge(f"the cases have more than {MAX_COLUMNS:,} fields; keep those that matter")
    target = None if target is None else find_field(target, list(columns))
    nodes, left_out, doubts = list[Node](), {}, {}
    for name in sorted(columns, key=lambda name: name in (alike or ())):
        column = Column(name, columns[name])
        try:
            if alike and name in alike:
                nodes.append(_twin(name, alike[name], nodes))
                continue
            nodes.append(column.node(bins, is_target=name == target))
        except Unusable as reason:
            left_out[name] = str(reason)
        if column.doubt:
            doubts[name] = column.doubt
    if target in left_out:
        raise InvalidCase(f"{target} cannot be the target: {left_out[str(target)]}")
    if not nodes:
        reasons = listing([f"{name} ({reason})" for name, reason in left_out.items()])
        raise InvalidCase(f"no field can be a variable: {reasons}")
    # Fitted in the order of their names, so that the order of the columns cannot turn an arc.
    fitted = _fitted(sorted(nodes, key=lambda node: fold(node.name)), columns, target)
    return Proposal(Network(fitted[node.name] for node in nodes), target, left_out, doubts)


def find_field(name: str, fields: list[str]) -> str:
    found = Names(fields).find(name)
    if found is None:
        raise UnknownVariable(f"the cases have no field {quote(name)}; they have {listing(fields)}")
    return fields[found]


def _twin(name: str, of: str, nodes: list[Node]) -> Node:
    for node in nodes:
        if node.name == of:
            return replace(node, name=name)
    raise Unusable(f"{of} is no variable")


def _fitted(
    nodes: list[Node], columns: Mapping[str, Sequence[str]], target: str | None
) -> dict[str, Node]:
    names, sizes = [node.name for node in nodes], [len(node.states) for node in nodes]
    vocabulary = Vocabulary(Structure(nodes))

    def read(variable: int, text: object) -> int:
        try:
            return vocabulary.code(variable, text, [])
        except InvalidCase:
            return MISSING

    codes = np.empty((len(nodes), len(columns[names[0]])), np.int32)
    for variable, name in enumerate(names):
        texts = list(set(columns[name]))
        known = dict(zip(texts, vocabulary.codes(variable, texts, read).tolist(), strict=True))
        codes[variable] = list(map(known.__getitem__, columns[name]))
    fitted = {}
    root = None if target is None else names.index(target)
    for variable, parents in enumerate(tree_parents(codes, sizes, root)):
        table, experience = smoothed_table(codes, sizes, [*parents, variable])
        named = [names[parent] for parent in parents]
        node = nodes[variable]
        fitted[node.name] = replace(node, parents=named, table=table, experience=experience)
    return fitted
