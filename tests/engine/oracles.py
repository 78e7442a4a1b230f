"""Slow, obvious versions of the engine's sums, to take expected values from."""

import numpy as np

from ebbnet import Network, Node


def random_network(seed, variables=7, most_states=4, most_parents=3, zeros=0.0):
    """A random network whose variables are not listed parents first."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1 if seed % 5 == 0 else 2, most_states + 1, variables)
    nodes = []
    for v in range(variables):
        parents = random.permutation(v)[: random.integers(0, most_parents + 1)]
        table = random.dirichlet(np.full(sizes[v], 0.7), tuple(sizes[parents]))
        table[(random.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        states = [f"s{k}" for k in range(sizes[v])]
        nodes.append(Node(f"V{v}", states, [f"V{p}" for p in parents], table))
    return Network(nodes[v] for v in random.permutation(variables))


def random_evidence(network, seed, observed=0.35, soft=0.15):
    random, evidence = np.random.default_rng([seed, 1]), {}
    for name in network.variables:
        states, draw = network.states(name), random.random()
        if draw < observed:
            evidence[name] = states[random.integers(len(states))]
        elif draw < observed + soft:
            weights = random.random(len(states)) * (random.random(len(states)) < 0.8)
            weights[random.integers(len(states))] = 1
            evidence[name] = dict(zip(states, weights.tolist(), strict=True))
    return evidence


def joint(network, evidence, tables=None):
    """P(every variable, evidence), with one axis a variable."""
    names, operands = network.variables, []
    for name in names:
        table = tables[name] if tables else network.table(name)
        operands += [table, family(network, name)]
    for name, value in evidence.items():
        weights = value if isinstance(value, dict) else {value: 1}
        operands += [[weights.get(s, 0) for s in network.states(name)], [names.index(name)]]
    return np.einsum(*operands, range(len(names)))


def family(network, name):
    return [network.variables.index(member) for member in (*network.parents(name), name)]


def marginal(table, axes):
    return np.einsum(table, range(table.ndim), axes) / table.sum()


def matched(a, w):
    """The moment-matched Dirichlet, by the textbook formulas."""
    s, total = a.sum(), w.sum()
    m = a / s
    mean = m + (w - total * m) / (s + 1)
    lo, hi = a / (s + 1), (a + 1) / (s + 1)
    variance = (
        (1 - total) * (m * (1 - m) / (s + 1) + (m - mean) ** 2)
        + w * (hi * (1 - hi) / (s + 2) + (hi - mean) ** 2)
        + (total - w) * (lo * (1 - lo) / (s + 2) + (lo - mean) ** 2)
    )
    return mean * ((mean**2 * (1 - mean)).sum() / (mean * variance).sum() - 1)


def is_barren(network, name, evidence):
    children = [child for child in network.variables if name in network.parents(child)]
    return name not in evidence and all(is_barren(network, child, evidence) for child in children)


def updated_row(a, w, barren, mss, fade_by, rule):
    if np.count_nonzero(a) < 2:
        return a
    update = matched if rule == "dirichlet" else np.add
    gain = {"information": update(a, w).sum() - a.sum(), "visit": w.sum(), "case": 1}[fade_by]
    faded = a * (1 - np.clip(gain, 0, 1) / mss)
    faded = np.maximum(faded, np.minimum(a, 0.5 / len(a)))
    return faded if barren and rule == "dirichlet" else update(faded, w)


def learn_slowly(network, cases, ess, mss, fade_by, rule):
    """Each table's counts after the cases, and each case's score."""
    counts, scores = {name: network.table(name) * ess for name in network.variables}, []
    for case in cases:
        tables = {name: a / a.sum(-1, keepdims=True) for name, a in counts.items()}
        everything = joint(network, case, tables)
        total = everything.sum()
        scores.append(np.log(total) if total else -np.inf)
        if total == 0 or not case:
            continue
        for name, a in counts.items():
            weights = marginal(everything, family(network, name))
            barren = is_barren(network, name, case)
            for row in np.ndindex(a.shape[:-1]):
                a[row] = updated_row(a[row], weights[row], barren, mss, fade_by, rule)
    return counts, scores


def grid(side, seed=0):
    """Binary variables whose treewidth is `side`, each with parents above and to the left."""
    random, nodes = np.random.default_rng(seed), []
    for i, j in np.ndindex(side, side):
        parents = [f"X{a}_{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        table = random.dirichlet([0.7, 0.7], (2,) * len(parents))
        nodes.append(Node(f"X{i}_{j}", ["s0", "s1"], parents, table))
    return Network(nodes)
