"""The arrays in which the kernels work. A workspace serves one thread at a time."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebbnet.arrays import Flags, Floats, Ints, Records
from ebbnet.jit import record
from ebbnet.jit.bundle import Bundle
from ebbnet.model.structure import Structure

NONE = -1
# No table of more axes than this can be held, since each axis has at least two states.
MAX_AXES = 62
INDEX_SIZE = 1 << 16

VARIABLE = record(
    # Fixed by the structure.
    states=int,
    first_state=int,  # in arrays that have a slot for each state of each variable
    table=int,  # in the flat array of probabilities
    end_table=int,
    first_row=int,
    first_member=int,  # its family in `members`: the parents, then itself
    end_member=int,
    first_child=int,
    end_child=int,
    has_zeros=bool,
    # Set by the caller.
    target=bool,  # its marginal is wanted
    family_wanted=bool,  # its family's posterior is wanted, unless it is barren
    kept=bool,  # never dropped as barren
    # Set for each piece of evidence.
    informed=bool,  # there is evidence on it or below it
    relevant=bool,
    changed=bool,
    size=int,  # how many states are still possible; 1 if it is observed
    state=int,  # the first of those
    likelihood=int,
    entry=int,  # where its table starts once the observed members are filled in
    rows=int,  # how many rows of its table are still possible
    # Scratch.
    position=int,
    bucket=int,
    mark=int,
    stride=int,
    digit=int,
)
MEMBER = record(variable=int, stride=int)

# A table over `scopes[scope : scope + arity]`, last variable fastest. `up` is what it sends to the
# cluster that holds it and `down` what it gets back; both are places in `memory`.
LINK = record(scope=int, arity=int, size=int, up=int, down=int, next=int, sender=int, wanted=bool)
CLUSTER = record(
    scope=int,
    arity=int,  # 0 once it has been merged into another
    size=float,
    inputs=int,
    first_output=int,
    end_output=int,
    wanted=bool,
)
OPERAND = record(
    link=int,
    source=int,
    target=int,
    index=int,  # where its runs are listed in `offsets`
    run=int,
    step=int,
    offset=int,  # of the block at hand
    pitch=int,  # what that moves by from one block to the next, within a line
)

VERTEX = record(
    edges=int, degree=int, fill=float, weight=float, noise=float, score=float, gone=bool
)
EDGE = record(to=int, next=int)

TALLY = record(
    hidden=int,  # variables left to sum out
    certain=int,  # relevant families with no hidden member
    factors=int,  # the other relevant families
    targets=int,
    joint=int,  # variables in `joint`
    log_constant=float,  # from the families that are wholly observed
    factor_scopes=int,
    factor_memory=int,
    clusters=int,
    links=int,
    memory=float,  # what the plan needs
    cost=float,  # of one pass, in table entries read or written
    loopy=bool,
    logs=bool,  # the tables in `memory` hold logarithms
    visited=int,
    rounds=int,  # made since the factors were loaded
    mark=int,
    edges=int,
    epoch=int,
)
METER = record(spent=float, next_look=float, deadline=int, expired=bool)


@dataclass(frozen=True, eq=False)
class Workspace(Bundle):
    """With `n` variables, link `v` is the family of variable `v`, link `n + v` receives its
    marginal, link `2n` receives a joint posterior, and the rest are messages."""

    variables: Records
    members: Records
    children: Ints
    numbers: Ints  # 0, 1, 2, ...
    parents_first: Ints
    usual_order: Ints
    tally: Records
    meter: Records
    joint: Ints
    # Lists of variables. To pick them out again in each step, the processor would guess at jumps.
    unobserved: Ints
    certain: Ints
    factors: Ints
    targets: Ints
    live: Ints  # for each variable, the states that are still possible
    row_starts: Ints  # for each variable, the rows that are still possible
    flags: Flags
    order: Ints
    scopes: Ints
    links: Records
    clusters: Records
    operands: Records
    offsets: NDArray[np.uint32]
    block: Floats
    memory: Floats


@dataclass(frozen=True, eq=False)
class Search(Bundle):
    """What the search for a better order needs besides."""

    vertices: Records
    edges: Records
    pairs: Ints
    tournament: Ints
    neighbours: Ints
    trial: Ints


def new_workspace(structure: Structure, probabilities: Floats) -> Workspace:
    count, states = len(structure), int(structure.cardinalities.sum())
    members, children = _members(structure), _children(structure)
    rows = int(structure.row_starts[-1])
    # Each cluster sums one variable out of at least one table.
    clusters = len(members) + count + MAX_AXES
    operands = 2 * count + MAX_AXES + 2 * len(members)
    return Workspace(
        variables=_variables(structure, probabilities, children),
        members=members,
        children=np.array([child for some in children for child in some], np.int64),
        numbers=np.arange(count),
        parents_first=structure.order,
        usual_order=structure.order[::-1].copy(),
        tally=np.zeros(1, TALLY),
        meter=np.zeros(1, METER),
        joint=np.zeros(MAX_AXES, np.int64),
        unobserved=np.empty(count, np.int64),
        certain=np.empty(count, np.int64),
        factors=np.empty(count, np.int64),
        targets=np.empty(count, np.int64),
        live=np.zeros(states, np.int64),
        row_starts=np.empty(rows, np.int64),
        flags=np.empty(states + rows, np.bool_),
        order=np.empty(count, np.int64),
        scopes=np.empty((clusters + 2) * (MAX_AXES + 1) + count, np.int64),
        links=np.zeros(2 * count + 1 + 2 * clusters, LINK),
        clusters=np.empty(clusters, CLUSTER),
        operands=np.empty(operands, OPERAND),
        offsets=np.empty(INDEX_SIZE + operands, np.uint32),
        block=np.empty(2 * INDEX_SIZE),
        memory=np.empty(0),
    )


def copy_workspace(work: Workspace) -> Workspace:
    """Another workspace for the same structure. Scratch is left untouched, and so takes no room."""
    fixed = {"members", "children", "numbers", "parents_first", "usual_order"}
    own = {
        field.name: getattr(work, field.name) for field in fields(work) if field.name not in fixed
    }
    fresh = {name: np.zeros(array.shape, array.dtype) for name, array in own.items()}
    fresh["variables"][:] = work.variables
    return replace(work, **fresh)


def new_search(work: Workspace) -> Search:
    count = len(work.variables)
    families = work.variables["end_member"] - work.variables["first_member"]
    moral = int((families * (families - 1)).sum())
    edges = moral + 48 * count + MAX_AXES**2
    return Search(
        vertices=np.zeros(count, VERTEX),
        edges=np.empty(edges, EDGE),
        pairs=np.zeros(1 << edges.bit_length(), np.int64),
        tournament=np.empty(2 * count, np.int64),
        neighbours=np.empty(2 * MAX_AXES, np.int64),
        trial=np.empty(count, np.int64),
    )


def _members(structure: Structure) -> Records:
    members: list[Any] = []
    for variable, (parents, shape) in enumerate(
        zip(structure.parents, structure.shapes, strict=True)
    ):
        stride = int(structure.table_starts[variable + 1] - structure.table_starts[variable])
        for member, states in zip((*parents, variable), shape, strict=True):
            stride //= states
            members.append((member, stride))
    return np.array(members, MEMBER)


def _children(structure: Structure) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in structure.parents]
    for variable, parents in enumerate(structure.parents):
        for parent in parents:
            children[parent].append(variable)
    return children


def _variables(structure: Structure, probabilities: Floats, children: list[list[int]]) -> Records:
    variables = np.zeros(len(structure), VARIABLE)
    variables["states"] = structure.cardinalities
    variables["first_state"] = np.cumsum(structure.cardinalities) - structure.cardinalities
    variables["table"] = structure.table_starts[:-1]
    variables["end_table"] = structure.table_starts[1:]
    variables["first_row"] = structure.row_starts[:-1]
    variables["has_zeros"] = np.minimum.reduceat(probabilities, structure.table_starts[:-1]) == 0
    for kind, lists in (("member", structure.shapes), ("child", children)):
        lengths = [len(items) for items in lists]
        variables[f"end_{kind}"] = np.cumsum(lengths)
        variables[f"first_{kind}"] = variables[f"end_{kind}"] - lengths
    return variables
