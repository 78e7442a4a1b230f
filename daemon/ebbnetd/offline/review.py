"""What `ebbnet check` says of a network: its size, the cost of inference, and its problems."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ebbnet import Cases, Network, TooLarge
from ebbnet.model.names import fold, listing
from ebbnetd.protocol.requests import DEFAULT_DEADLINE_MS

SPARSE_ROWS = 10_000
TRIAL_CASES = 3


def review(network: Network) -> dict[str, Any]:
    structure = network.structure
    sizes = np.diff(structure.table_starts)
    costs = dict(_costs(network))
    return {
        "variables": len(structure),
        "arcs": sum(map(len, structure.parents)),
        "entries": int(sizes.sum()),
        "most_states": int(structure.cardinalities.max()),
        "most_parents": max(map(len, structure.parents)),
        "largest_table": structure.variables[int(sizes.argmax())],
        "rows": len(network.experience),
        "rows_with_experience": int((network.experience > 0).sum()),
        "numeric": [node.name for node in structure.nodes if node.edges or node.values],
        "costs": costs,
        "problems": [*_problems(network), *_cost_problems(costs)],
    }


def _costs(network: Network) -> Iterator[tuple[str, dict[str, float]]]:
    """Exact inference on every variable; with evidence, the dearest of a few sampled cases."""
    drawn = network.sample(TRIAL_CASES, seed=0, missing=0.5)
    cases = list(network.vocabulary.decode(Cases(drawn)))
    for label, trials in (("no evidence", [{}]), ("half observed", cases)):
        cost = {"entries": math.inf, "ms": math.inf}
        with suppress(TooLarge):
            query = max((network.prepare(None, case) for case in trials), key=lambda q: q.cost)
            cost = {"entries": query.cost, "ms": query.exact_ms}
        yield label, cost


def _cost_problems(costs: dict[str, dict[str, float]]) -> Iterator[str]:
    if max(cost["ms"] for cost in costs.values()) > DEFAULT_DEADLINE_MS:
        yield (
            f"exact inference can take longer than the default deadline of {DEFAULT_DEADLINE_MS:g} "
            "ms, so some answers will be approximate; name targets or give a later deadline"
        )


def _problems(network: Network) -> Iterator[str]:
    for names, problem in _findings(network):
        if names:
            yield f"{listing(names)}: {problem}"


def _findings(network: Network) -> Iterator[tuple[list[str], str]]:
    structure = network.structure
    tables = {name: network.table(name) for name in network.variables}
    rows = {name: table.reshape(-1, table.shape[-1]) for name, table in tables.items()}
    linked = {parent for node in structure.nodes for parent in node.parents}
    yield (
        [name for name, own in rows.items() if not own.any(axis=0).all()],
        "a state has probability 0 in every row, so any case that has it will be rejected",
    )
    yield (
        [name for name, own in rows.items() if ((own == 0).any(1) & (own.max(1) < 1)).any()],
        "zeros are never learned away; if they only mean 'not seen yet', set lift_zeros",
    )
    yield (
        [
            n.name
            for n in structure.nodes
            if not n.parents and n.name not in linked and len(rows) > 1
        ],
        "no arc leads to or from it, so it tells nothing of the others",
    )
    yield [name for name, own in rows.items() if own.shape[1] == 1], "only one state"
    yield (
        [name for name, own in rows.items() if len(own) > SPARSE_ROWS],
        f"more than {SPARSE_ROWS:,} rows, which few streams can fill; give it fewer parents",
    )
    yield (
        _alike(network.variables),
        "the names differ only in case, so cases must spell them exactly",
    )
    yield (
        [node.name for node in structure.nodes if _alike(node.states)],
        "some states differ only in case, so cases must spell them exactly",
    )


def _alike(names: Sequence[str]) -> list[str]:
    uses = Counter(map(fold, names))
    return [name for name in names if uses[fold(name)] > 1]
