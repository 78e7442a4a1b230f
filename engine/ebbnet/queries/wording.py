"""Puts an estimate, which is all numbers, into the network's own names."""

from itertools import product

from ebbnet.anytime.attempt import Estimate
from ebbnet.arrays import Floats
from ebbnet.model.answer import Answer, JointEntry
from ebbnet.model.structure import Structure

NS_PER_NUMBER = 130


def in_words(estimate: Estimate, structure: Structure, targets: list[int]) -> Answer:
    nodes, firsts, marginals = structure.nodes, structure.state_starts, {}
    # Slicing a list is quicker, once it has been made.
    slots = (
        estimate.marginals.tolist() if 8 * len(targets) > len(nodes) else estimate.marginals.data
    )
    for v in targets:
        node = nodes[v]
        marginals[node.name] = dict(zip(node.states, slots[firsts[v] : firsts[v + 1]], strict=True))
    return Answer(
        marginals,
        estimate.exact,
        estimate.method,
        float(estimate.error),
        estimate.log_evidence,
        estimate.possible or None,
        None if estimate.joint is None else _joint(estimate.joint, structure, targets),
    )


def intervals_in_words(
    intervals: dict[int, Floats], structure: Structure
) -> dict[str, dict[str, tuple[float, float]]]:
    return {
        structure.variables[v]: {
            state: (low, high)
            for state, (low, high) in zip(structure.nodes[v].states, ends.tolist(), strict=True)
        }
        for v, ends in intervals.items()
    }


def wording_ns(targets: int, states: int, joint_entries: int) -> int:
    """About how long `in_words` takes."""
    return NS_PER_NUMBER * (states + 5 * targets + 12 * joint_entries)


def _joint(joint: Floats, structure: Structure, targets: list[int]) -> list[JointEntry]:
    nodes = [structure.nodes[v] for v in targets]
    names, cells = [node.name for node in nodes], product(*(node.states for node in nodes))
    return [
        {"states": dict(zip(names, states, strict=True)), "probability": probability}
        for states, probability in zip(cells, joint.ravel().tolist(), strict=True)
    ]
