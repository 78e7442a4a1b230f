"""Taking networks from pgmpy and pyAgrum, and giving them back. Neither is needed until then."""

from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from ebbnet.errors import InvalidNetwork, InvalidSetting
from ebbnet.model.network import Network
from ebbnet.model.node import Node


def from_pgmpy(model: Any) -> Network:
    """From a `DiscreteBayesianNetwork`. Names that are not text become text."""
    tables = {cpd.variable: cpd for cpd in model.get_cpds()}
    for variable in model.nodes:
        if not hasattr(tables.get(variable), "values"):
            raise InvalidNetwork(f"{variable} has no TabularCPD; add one, or fit the model")
    nodes = [_pgmpy_node(tables[variable], tables) for variable in model.nodes]
    return Network(nodes, model.name or "network")


def to_pgmpy(network: Network) -> Any:
    """A `DiscreteBayesianNetwork`. It has no place for experience or edges."""
    model = _library("pgmpy.models").DiscreteBayesianNetwork()
    model.name = network.name
    model.add_nodes_from(network.variables)
    for variable in network.variables:
        parents, table = list(network.parents(variable)), network.table(variable)
        model.add_edges_from([(parent, variable) for parent in parents])
        cpd = _library("pgmpy.factors.discrete").TabularCPD(
            variable,
            table.shape[-1],
            table.reshape(-1, table.shape[-1]).T.copy(),
            evidence=parents,
            evidence_card=table.shape[:-1],
            state_names={name: list(network.states(name)) for name in (variable, *parents)},
        )
        model.add_cpds(cpd)
    return model


def from_pyagrum(bn: Any) -> Network:
    """From a `BayesNet`. A discretized variable keeps its ticks as edges."""
    nodes = []
    for number in sorted(bn.nodes()):
        variable, table = bn.variable(number), bn.cpt(number)
        # A tensor's first variable is the child, and is its array's last axis.
        parents = table.names[:0:-1]
        edges = None
        if variable.varType() == _library("pyagrum").VarType_DISCRETIZED:
            binned = variable.asDiscretizedVar()
            edges = list(binned.ticks())
            if binned.isEmpirical():
                edges[0], edges[-1] = -np.inf, np.inf
        nodes.append(
            Node(variable.name(), variable.labels(), parents, table.toarray(), None, edges)
        )
    return Network(nodes, bn.propertyWithDefault("name", "") or "network")


def to_pyagrum(network: Network) -> Any:
    """A `BayesNet` of labelled variables. It has no place for experience."""
    gum = _library("pyagrum")
    bn = gum.BayesNet(network.name)
    for variable in network.variables:
        bn.add(gum.LabelizedVariable(variable, variable, list(network.states(variable))))
    for variable in network.variables:
        for parent in reversed(network.parents(variable)):
            bn.addArc(parent, variable)
        bn.cpt(variable).fillWith(network.table(variable).ravel().tolist())
    return bn


def _pgmpy_node(cpd: Any, tables: dict[Any, Any]) -> Node:
    child, *parents = cpd.variables
    table = np.asarray(cpd.values)
    # Each table keeps its own order of its parents' states, which need not be theirs.
    for axis, parent in enumerate(parents, 1):
        own, here = tables[parent].state_names[parent], cpd.state_names[parent]
        if set(own) == set(here):
            table = table.take([here.index(state) for state in own], axis)
        elif here != list(range(len(own))):
            raise InvalidNetwork(f"the table of {child} gives {parent} other states than its own")
    states = list(map(str, cpd.state_names[child]))
    return Node(str(child), states, list(map(str, parents)), np.moveaxis(table, 0, -1))


def _library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise InvalidSetting(f"{error}; pip install {name.partition('.')[0]}") from None
