"""pyAgrum doing the same jobs, on one thread."""

import multiprocessing
import time

import pyagrum as gum

from benchmarks.support import hellinger

gum.setNumberOfThreads(1)

ENGINES = {
    "exact": gum.LazyPropagation,
    "loopy": gum.LoopyBeliefPropagation,
    "weighted": gum.WeightedSampling,
    "importance": gum.ImportanceSampling,
    "gibbs": gum.GibbsSampling,
    "monte carlo": gum.MonteCarloSampling,
    "loopy weighted": gum.LoopyWeightedSampling,
    "loopy importance": gum.LoopyImportanceSampling,
}
PATIENCE_SECONDS = 0.4
# An engine is given up on once it has failed this often without ever answering.
MOST_FAILURES = 4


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


def posteriors(engine, targets, evidence):
    engine.setEvidence(evidence)
    engine.setTargets(set(targets))
    engine.makeInference()
    return [engine.posterior(name) for name in targets]


def peer_answers(engine, model, jobs):
    """For each (targets, evidence, exact answer, deadline): the milliseconds and the error.

    Some engines never return, so they run in a child process. None stands for no answer.
    """
    context, results = multiprocessing.get_context("fork"), []
    while len(results) < len(jobs) and (any(results) or len(results) < MOST_FAILURES):
        ours, theirs = context.Pipe()
        child = context.Process(
            target=_answer_all, args=(engine, model, jobs[len(results) :], theirs)
        )
        child.start()
        while (
            len(results) < len(jobs)
            and ours.poll(5)
            and ours.recv()
            and ours.poll(PATIENCE_SECONDS)
        ):
            results.append(ours.recv())
        child.kill()
        child.join()
        results.append(None)
        if engine == "exact":
            # The same question with the other deadlines would fail as well.
            while len(results) < len(jobs) and jobs[len(results)][:2] == jobs[len(results) - 1][:2]:
                results.append(None)
    return (results + [None] * len(jobs))[: len(jobs)]


def _answer_all(name, model, jobs, pipe):
    for targets, evidence, exact, deadline_ms in jobs:
        # Building the engine is not counted against it.
        engine = ENGINES[name](model)
        if name != "exact":
            engine.setMaxTime(deadline_ms / 1000)
            engine.setEpsilon(1e-9)
            engine.setMinEpsilonRate(1e-9)
            engine.setMaxIter(10**9)
        pipe.send("starting")
        start = time.perf_counter()
        found = posteriors(engine, targets, evidence)
        milliseconds = (time.perf_counter() - start) * 1000
        marginals = {
            name: dict(enumerate(p.tolist())) for name, p in zip(targets, found, strict=True)
        }
        pipe.send((milliseconds, hellinger(marginals, exact)))
