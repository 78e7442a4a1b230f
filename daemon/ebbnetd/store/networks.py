"""The starting network as it is stored, and how another differs from it."""

from dataclasses import fields
from typing import Any

import numpy as np

from ebbnet import Network, Node


def network_state(network: Network) -> dict[str, Any]:
    nodes = map(network.node, network.variables)
    return {
        "name": network.name,
        "nodes": [{f.name: getattr(node, f.name) for f in fields(node)} for node in nodes],
    }


def restore_network(state: dict[str, Any]) -> Network:
    return Network((Node(**node) for node in state["nodes"]), state["name"])


def unchanged_tables(old: Network, new: Network) -> list[str]:
    """The variables whose tables mean the same, and start with the same numbers, in both."""
    shared = set(old.variables)
    return [name for name in new.variables if name in shared and _same_table(old, new, name)]


def differences(old: Network, new: Network) -> dict[str, list[str]]:
    """The variables that were added, removed, changed or moved; empty if the networks match."""
    before, after = set(old.variables), set(new.variables)
    same = set(unchanged_tables(old, new))
    found = {
        "added": [name for name in new.variables if name not in before],
        "removed": [name for name in old.variables if name not in after],
        "changed": [name for name in new.variables if name in before and name not in same],
    }
    if before == after:
        found["moved"] = [a for a, b in zip(new.variables, old.variables, strict=True) if a != b]
    return {what: names for what, names in found.items() if names}


def _same_table(old: Network, new: Network, name: str) -> bool:
    return (
        old.parents(name) == new.parents(name)
        and all(_meaning(old, v) == _meaning(new, v) for v in (name, *new.parents(name)))
        # Another release may round a file's rows differently.
        and np.allclose(old.table(name), new.table(name), rtol=1e-12, atol=0)
        and np.allclose(old.ess(name), new.ess(name), rtol=1e-12, atol=0, equal_nan=True)
    )


def _meaning(network: Network, name: str) -> object:
    node = network.structure.nodes[network.structure.index(name)]
    return node.states, node.edges, node.values
