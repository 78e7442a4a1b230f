"""Turning cases given by name into `Cases`, and back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ebbnet.errors import InvalidCase, UnknownVariable
from ebbnet.model.cases import MISSING, NO_LIKELIHOODS, SOFT, Cases
from ebbnet.model.findings import FindingReader
from ebbnet.model.names import fold, listing, quote
from ebbnet.model.structure import Structure

MISSING_WORDS = ("None", "NA", "?", "unknown", "unavailable")


class Vocabulary:
    """The names and values that a network understands.

    The words in `missing` mean "not observed", except for a variable with a state of that name.
    """

    def __init__(self, structure: Structure, missing: Iterable[str] = MISSING_WORDS) -> None:
        self.structure = structure
        words = frozenset(map(fold, ("", *missing)))
        self._readers = [FindingReader(node, words) for node in structure.nodes]
        # Exact names are nearly all that arrives, and cost two lookups.
        self._plain: dict[str, tuple[int, dict[Any, int]]] = {
            node.name: (variable, {None: MISSING} | {s: i for i, s in enumerate(node.states)})
            for variable, node in enumerate(structure.nodes)
        }

    def variable(self, field: object) -> int | None:
        """The number of the variable that a field names, if it names one."""
        return self.structure.names.find(field) if isinstance(field, str) else None

    def code(self, variable: int, value: object, likelihoods: list[float]) -> int:
        """The code of one value. A likelihood is appended to `likelihoods`."""
        finding = self._readers[variable].read(value)
        if isinstance(finding, int):
            return finding
        likelihoods.extend(finding)
        return SOFT - (len(likelihoods) - len(finding))

    def row(
        self,
        case: Mapping[str, object],
        likelihoods: list[float],
        on_other_field: Callable[[str], object],
    ) -> list[int]:
        """The codes of one case. Fields that name no variable go to `on_other_field`.

        Fields that start with `_` and name no variable are passed over.
        """
        codes, plain = [MISSING] * len(self._readers), self._plain
        try:
            for field, value in case.items():
                variable, states = plain[field]
                codes[variable] = states[value]
        except (KeyError, TypeError):
            return self._loose_row(case, likelihoods, on_other_field)
        except AttributeError:
            raise InvalidCase(f"a case maps variables to states, unlike {quote(case)}") from None
        return codes

    def encode(
        self, cases: Iterable[Mapping[str, object]], on_other_field: Callable[[str], object]
    ) -> Cases:
        likelihoods: list[float] = []
        rows = [self.row(case, likelihoods, on_other_field) for case in cases]
        codes = np.array(rows, np.int32) if rows else np.empty((0, len(self._readers)), np.int32)
        return Cases(codes, np.array(likelihoods) if likelihoods else NO_LIKELIHOODS)

    def decode(self, cases: Cases) -> Iterator[dict[str, object]]:
        """Each case by name, without its missing values."""
        for codes in cases.codes:
            yield {
                node.name: node.states[code]
                if code >= 0
                else dict(
                    zip(node.states, map(float, cases.likelihoods[SOFT - code :]), strict=False)
                )
                for node, code in zip(self.structure.nodes, codes.tolist(), strict=True)
                if code != MISSING
            }

    def _loose_row(
        self,
        case: Mapping[str, object],
        likelihoods: list[float],
        on_other_field: Callable[[str], object],
    ) -> list[int]:
        variables = self.structure.variables
        codes = [MISSING] * len(variables)
        fields: dict[int, str] = {}
        others = []
        for field, value in case.items():
            variable = self.variable(field)
            if variable is None or (field != variables[variable] and variables[variable] in case):
                if not str(field).startswith("_"):
                    on_other_field(field)
                    others.append(quote(field))
            elif fields.setdefault(variable, field) != field:
                raise InvalidCase(
                    f"{quote(fields[variable])} and {quote(field)} both name "
                    f"{variables[variable]}; send one of them"
                )
            else:
                codes[variable] = self._code_of(variable, value, likelihoods)
        if others and not fields:
            raise UnknownVariable(
                f"no field of the case ({listing(others)}) is a variable; "
                f"the network has {listing(variables)}"
            )
        return codes

    def _code_of(self, variable: int, value: object, likelihoods: list[float]) -> int:
        states = self._plain[self.structure.variables[variable]][1]
        if type(value) is str and value in states:
            return states[value]
        return self.code(variable, value, likelihoods)
