"""pyAgrum doing the same jobs, on one thread."""

import multiprocessing
import resource
import time

import pyagrum as gum

from benchmarks.support import timed

gum.setNumberOfThreads(1)

ENGINES = {
    "exact": gum.LazyPropagation,
    "loopy": gum.LoopyBeliefPropagation,
    "weighted": gum.WeightedSampling,
    "importance": gum.ImportanceSampling,
    "gibbs": gum.GibbsSampling,
    "monte carlo": gum.MonteCarloSampling,
    "loopy weighted": gum.LoopyWeightedSampling,
}
PATIENCE_SECONDS = 0.25
# An engine is given up on once it has failed this often in a row.
MOST_FAILURES = 3
FEWEST_QUERIES, MOST_BYTES = 5, 12 << 30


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


def exact_seconds(model, queries, seconds, patience):
    """Answers queries on one engine for about so long. Returns the time that they took, how many
    they were, and whether the last was given up on: then the time is too low."""
    context = multiprocessing.get_context("fork")
    started, times = context.Event(), context.RawArray("d", len(queries))
    child = context.Process(target=_time_exact, args=(model, queries, seconds, started, times))
    child.start()
    started.wait()
    waited, _ = timed(child.join, patience)
    child.kill()
    child.join()
    done = sum(taken > 0 for taken in times)
    return (sum(times), done, False) if child.exitcode == 0 else (waited, done + 1, True)


def _time_exact(model, queries, seconds, started, times):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    engine = gum.LazyPropagation(model)
    posteriors(engine, [model.variable(model.topologicalOrder()[0]).name()], {})
    started.set()
    for number, query in enumerate(queries):
        times[number] = timed(posteriors, engine, *query)[0]
        if number + 1 >= FEWEST_QUERIES and sum(times) > seconds:
            return


def peer_answers(engine, model, jobs):
    """For each (targets, evidence, deadline): the milliseconds and the marginals, or else None.

    Some engines never return, so they run in a child process that can be ended.
    """
    context, results = multiprocessing.get_context("fork"), []
    while len(results) < len(jobs):
        if engine != "exact" and results[-MOST_FAILURES:] == [None] * MOST_FAILURES:
            break
        ours, theirs = context.Pipe()
        child = context.Process(target=_answer, args=(engine, model, jobs[len(results) :], theirs))
        child.start()
        while len(results) < len(jobs) and ours.poll(5) and ours.recv():
            results.append(ours.recv() if ours.poll(PATIENCE_SECONDS) else None)
            if results[-1] is None:
                break
        else:
            results.append(None)
        child.kill()
        child.join()
    return (results + [None] * len(jobs))[: len(jobs)]


def _answer(name, model, jobs, pipe):
    """Building the engine and reading its answer are not counted against it."""
    for targets, evidence, deadline_ms in jobs:
        engine = ENGINES[name](model)
        if name == "exact":
            engine.setTargets(set(targets))
        else:
            engine.setMaxTime(deadline_ms / 1000)
            engine.setEpsilon(1e-9)
            engine.setMinEpsilonRate(1e-9)
            engine.setMaxIter(10**9)
        pipe.send("starting")
        start = time.perf_counter()
        engine.setEvidence(evidence)
        engine.makeInference()
        milliseconds = (time.perf_counter() - start) * 1000
        pipe.send(
            (milliseconds, {t: dict(enumerate(engine.posterior(t).tolist())) for t in targets})
        )
