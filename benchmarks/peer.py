"""pyAgrum doing the same jobs, on one thread."""

import pyagrum as gum

gum.setNumberOfThreads(1)


def to_pyagrum(network):
    """A copy in double precision, which reading a file would not give."""
    copy = gum.BayesNet()
    for name in network.variables:
        copy.add(gum.LabelizedVariable(name, name, list(network.states(name))))
    for name in network.variables:
        # pyAgrum's first parent varies fastest.
        for parent in reversed(network.parents(name)):
            copy.addArc(parent, name)
        copy.cpt(name).fillWith(network.table(name).ravel().tolist())
    return copy


def family_posteriors(engine, families, case):
    """What learning needs of inference. Families that are wholly observed cost nothing."""
    engine.setEvidence(case)
    engine.makeInference()
    engine.evidenceProbability()
    for family in families:
        hidden = family - case.keys()
        if len(hidden) > 1:
            engine.jointPosterior(hidden)
        elif hidden:
            engine.posterior(*hidden)
