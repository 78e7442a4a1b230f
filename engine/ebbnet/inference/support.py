"""Drops the states that zeros rule out (arc consistency).

A state has *support* in a table if some non-zero entry uses it together with states that are
still possible. A state without support has posterior zero, so dropping it changes no answer. On
pedigrees and other networks full of logic it shrinks the clusters many times over.
"""

from ebbnet.arrays import Flags, Floats, Record
from ebbnet.inference.meter import out_of_time
from ebbnet.inference.reduction import list_rows
from ebbnet.inference.workspace import Workspace
from ebbnet.jit import inlined, kernel


@kernel
def drop_unsupported(work: Workspace, probabilities: Floats) -> bool:
    """Returns False if some variable loses every state, which makes the evidence impossible."""
    count = len(work.variables)
    for v in range(count):
        work.variables[v].changed = True
    unsettled, downwards = True, True
    while unsettled:
        unsettled = False
        for step in range(count):
            variable = work.variables[work.parents_first[step if downwards else count - 1 - step]]
            if variable.changed and variable.relevant and variable.has_zeros:
                if not _revise(work, variable, probabilities):
                    return False
                if work.meter[0].expired:
                    return True
                variable.changed, unsettled = False, True
        downwards = not downwards
    return True


@kernel
def _revise(work: Workspace, variable: Record, probabilities: Floats) -> bool:
    starts = work.row_starts[variable.first_row :][: list_rows(work, variable)]
    live = work.live[variable.first_state :][: variable.size]
    supported, row_supported = work.flags[: len(work.live)], work.flags[len(work.live) :]
    supported[: variable.size] = False
    any_row, every_row = False, True
    for row in range(len(starts)):
        entries, found = probabilities[starts[row] :], False
        for i in range(len(live)):
            positive = entries[live[i]] > 0
            supported[i] |= positive
            found |= positive
        row_supported[row] = found
        any_row, every_row = any_row or found, every_row and found
        if out_of_time(work.meter, 2 * len(live) + 10):
            return True
    if not any_row:
        return False
    _keep(work, variable, supported)
    if not every_row:
        _revise_parents(work, variable, row_supported[: len(starts)], supported)
    return True


@inlined
def _revise_parents(
    work: Workspace, variable: Record, row_supported: Flags, supported: Flags
) -> None:
    run = len(row_supported)
    for at in range(variable.first_member, variable.end_member - 1):
        parent = work.variables[work.members[at].variable]
        if parent.size > 1:
            run //= parent.size
            supported[: parent.size] = False
            state = 0
            for start in range(0, len(row_supported), run):
                for row in range(start, start + run):
                    supported[state] |= row_supported[row]
                state = state + 1 if state + 1 < parent.size else 0
            _keep(work, parent, supported)


@kernel
def _keep(work: Workspace, variable: Record, supported: Flags) -> None:
    live, size = work.live[variable.first_state :], 0
    for i in range(variable.size):
        if supported[i]:
            live[size] = live[i]
            size += 1
    if size < variable.size:
        variable.size, variable.state, variable.changed = size, live[0], True
        for at in range(variable.first_child, variable.end_child):
            work.variables[work.children[at]].changed = True
