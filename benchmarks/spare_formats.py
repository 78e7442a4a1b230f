"""The lines of a network's file, in the formats that ebbnet reads and does not write."""

import numpy as np

from ebbnet.formats.networks.spelling import identifier, spell


def dne(network):
    yield "bnet network {"
    for node, name, states, parents, _ in spell(network, identifier).values():
        yield f"node {name} {{\n  kind = NATURE;\n  discrete = TRUE;"
        yield f"  states = ({', '.join(states)});\n  parents = ({', '.join(parents)});"
        yield "  probs = ({});\n  }};".format(",\n    ".join(_rows(node.table, ", ")))
    yield "};"


def dsc(network):
    yield 'belief network "network"'
    nodes = spell(network, identifier).values()
    for _, name, states, _, _ in nodes:
        listed = ", ".join(f'"{state}"' for state in states)
        yield f"node {name} {{\n  type : discrete [ {len(states)} ] = {{ {listed} }};\n}}"
    for node, name, _, parents, _ in nodes:
        yield f"probability ( {name}{' | ' * bool(parents)}{', '.join(parents)} ) {{"
        keys = np.ndindex(node.table.shape[:-1])
        for key, row in zip(keys, _rows(node.table, ", "), strict=True):
            yield f"  ({', '.join(map(str, key))}) : {row};" if key else f"  {row};"
        yield "}"


def uai(network):
    structure = network.structure
    yield from ("BAYES", str(len(structure)), " ".join(map(str, structure.cardinalities)))
    yield str(len(structure))
    for child, parents in enumerate(structure.parents):
        yield " ".join(map(str, (len(parents) + 1, *parents, child)))
    for table in map(network.table, network.variables):
        yield from ("", str(table.size), *_rows(table, " "))


def _rows(table, separator):
    return [separator.join(map(repr, row)) for row in table.reshape(-1, table.shape[-1]).tolist()]
