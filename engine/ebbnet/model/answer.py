"""What a query returns."""

import math
from dataclasses import dataclass, fields
from typing import Any, TypedDict


class JointEntry(TypedDict):
    states: dict[str, str]
    probability: float


@dataclass(slots=True)
class Answer:
    """`marginals[variable][state]` is a posterior probability.

    `error_estimate` is a likely upper bound on the mean Hellinger distance from the exact
    marginals. `log_evidence` is the natural log of the evidence's probability, an estimate unless
    `exact`. An approximation can make impossible evidence look possible: `evidence_possible` is
    True when that was ruled out, and None when it was not.
    """

    marginals: dict[str, dict[str, float]]
    exact: bool
    method: str
    error_estimate: float
    log_evidence: float | None
    evidence_possible: bool | None = True
    joint: list[JointEntry] | None = None
    intervals: dict[str, dict[str, tuple[float, float]]] | None = None

    def relscore(self, exact: "Answer") -> float:
        """Wellman & Liu's score of this answer against the exact one: 1 at best, 0 at worst.

        It is the mean over the targets that are not certain of `Σ o log o / Σ o log a`.
        """
        scores = []
        for name, states in self.marginals.items():
            pairs = [(o, states[state]) for state, o in exact.marginals[name].items() if o > 0]
            if best := sum(o * math.log(o) for o, _ in pairs) * (len(pairs) > 1):
                scores.append(best / sum(o * math.log(a) if a else -math.inf for o, a in pairs))
        return sum(scores) / len(scores) if scores else 1.0

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values, without `joint` and `intervals` unless they were given."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {n: v for n, v in values.items() if v is not None or n not in ("joint", "intervals")}
