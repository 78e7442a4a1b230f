"""The tutorial's figures: predicting a real stream's target, beside river and the last label.

    python -m benchmarks.tutorial electricity.csv class

Every model starts from the first tenth, which also gives the bins and arcs. Each later case is
then predicted before it is learned, and only those are scored.
"""

import argparse
import math
from collections import Counter

from river import naive_bayes, tree

import ebbnet
from benchmarks.support import timed
from ebbnet.formats.cases import open_cases
from ebbnet.formats.cases.fields import first_fields
from ebbnet.proposal import propose
from ebbnetd.offline.deriving import derive

LEAST = 1e-15  # as river's own LogLoss clips


class LastLabel:
    """Expects the label to repeat as often as it has so far."""

    def __init__(self):
        self.last, self.moves, self.labels = None, Counter(), set()

    def predict_proba_one(self, _):
        repeat = (self.moves[True] + 1) / (self.moves.total() + 2)
        other = (1 - repeat) / max(len(self.labels) - 1, 1)
        return {label: repeat if label == self.last else other for label in sorted(self.labels)}

    def learn_one(self, _, label):
        self.moves[label == self.last] += 1
        self.labels.add(label)
        self.last = label


def prequential(model, inputs, labels, start):
    loss = correct = 0
    for number, (case, label) in enumerate(zip(inputs, labels, strict=True)):
        if number >= start:
            chances = model.predict_proba_one(case)
            loss -= math.log(max(chances.get(label, 0), LEAST))
            correct += max(chances, key=chances.get) == label
        model.learn_one(case, label)
    return loss / (len(labels) - start), correct / (len(labels) - start)


def ours(network, target, cases, mode):
    learner = ebbnet.Learner(network, mode=mode, targets=[target])
    learner.learn(cases)
    score = learner.scores().targets[target]
    return score.mean_log_loss, score.accuracy


def rivals(binned, numbers):
    """river gets our states, and in turn the numbers that they came from."""
    adaptive = tree.HoeffdingAdaptiveTreeClassifier
    flags = [{f"{name}={state}": 1 for name, state in case.items()} for case in binned]
    return {
        "the last label": (LastLabel(), binned),
        "river naive Bayes, binned": (naive_bayes.MultinomialNB(), flags),
        "river naive Bayes, numbers": (naive_bayes.GaussianNB(), numbers),
        "river adaptive tree, binned": (adaptive(seed=0, nominal_attributes=[*binned[1]]), binned),
        "river adaptive tree, numbers": (adaptive(seed=0), numbers),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", help="a CSV file of numbers, with no gaps, and a label")
    parser.add_argument("target")
    parser.add_argument("--no-derived", action="store_true", help="without the previous label")
    arguments = parser.parse_args()
    with open_cases(arguments.cases) as file:
        fields, _ = first_fields(file, 10**6)
    target, labels = arguments.target, fields[arguments.target]
    start = len(labels) // 10
    first = {name: values[:start] for name, values in fields.items()}
    previous = derive(first, target, [], not arguments.no_derived).settings.get("previous", {})
    fields |= {name: ["", *fields[of][:-1]] for name, of in previous.items()}
    first = {name: values[:start] for name, values in fields.items()}
    network = propose(first, target, alike=previous).network
    rows = [{name: fields[name][at] for name in network.variables} for at in range(len(labels))]
    binned = list(network.vocabulary.decode(network.vocabulary.encode(rows, print)))
    binned = [{name: case[name] for name in case if name != target} for case in binned]
    numbers = [
        {
            name: float(row[name] == labels[0] if name in previous else row[name])
            for name in row
            if name != target
        }
        for row in rows
    ]

    ours(network, target, rows[:10], "auto")
    results = {
        f"ebbnet {mode}": timed(ours, network, target, rows[start:], mode)
        for mode in ("fixed", "accumulating", "fading", "auto")
    }
    for name, (model, inputs) in rivals(binned, numbers).items():
        results[name] = timed(prequential, model, inputs, labels, start)
    print(f"{'':30}{'log loss':>10}{'accuracy':>10}{'seconds':>10}")
    for name, (seconds, (loss, accuracy)) in results.items():
        print(f"{name:30}{loss:10.3f}{accuracy:10.1%}{seconds:10.2f}")


if __name__ == "__main__":
    main()
