"""Turning cases given by name into `Cases`, and back."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ebbnet.arrays import Codes
from ebbnet.errors import InvalidCase, UnknownVariable
from ebbnet.model.cases import MISSING, NO_LIKELIHOODS, SOFT, Cases
from ebbnet.model.findings import UNREAD, FindingReader
from ebbnet.model.frames import distinct_values, frame_columns
from ebbnet.model.names import Names, fold, listing, quote
from ebbnet.model.structure import Structure

MISSING_WORDS = ("None", "NA", "?", "unknown", "unavailable", "N/A", "NaN", "null")


class Vocabulary:
    """The names and values that a network understands.

    The words in `missing` mean "not observed", except for a variable with a state of that name.
    Each alias is a name with the number of the variable, or of the state, that it stands for.
    """

    def __init__(
        self,
        structure: Structure,
        missing: Iterable[str] = MISSING_WORDS,
        aliases: Iterable[tuple[str, int]] = (),
        state_aliases: Mapping[int, Iterable[tuple[str, int]]] | None = None,
    ) -> None:
        self.structure = structure
        self._names = Names(structure.variables, aliases)
        words = frozenset(map(fold, ("", *missing)))
        self._readers = [
            FindingReader(node, words, (state_aliases or {}).get(variable, ()))
            for variable, node in enumerate(structure.nodes)
        ]
        # Exact names are nearly all that arrives, and cost two lookups.
        self._plain: dict[str, tuple[int, dict[Any, int]]] = {
            node.name: (variable, {None: MISSING} | {s: i for i, s in enumerate(node.states)})
            for variable, node in enumerate(structure.nodes)
        }

    def variable(self, field: object) -> int | None:
        """The number of the variable that a field names, if it names one."""
        return self._names.find(field) if isinstance(field, str) else None

    def index(self, name: str) -> int:
        """The number of the variable that has this name or alias."""
        variable = self.variable(name)
        return self.structure.index(name) if variable is None else variable

    def fields(
        self, fields: Collection[str], on_other_field: Callable[[str], object]
    ) -> dict[int, str]:
        """Which of a case's fields, or a table's columns, gives each variable."""
        variables, found, others = self.structure.variables, dict[int, str](), []
        for field in fields:
            variable = self.variable(field)
            name = field if variable is None else variables[variable]
            if variable is None or (field != name and name in fields):
                if not str(field).startswith("_"):
                    on_other_field(field)
                    others.append(field)
            elif variable in found:
                raise InvalidCase(
                    f"{quote(found[variable])} and {quote(field)} both name {name}; keep one"
                )
            else:
                found[variable] = field
        if not found and not {"_rows", "_cases"}.isdisjoint(fields):
            raise InvalidCase("a batch stands where a case should; give its cases one by one")
        if others and not found:
            raise UnknownVariable(
                f"none of the fields ({listing(list(map(quote, others)))}) is a variable; "
                f"the network has {listing(variables)}"
            )
        return found

    def code(self, variable: int, value: object, likelihoods: list[float]) -> int:
        """The code of one value. A likelihood is appended to `likelihoods`."""
        finding = self._readers[variable].read(value)
        if isinstance(finding, int):
            return finding
        likelihoods.extend(finding)
        return SOFT - (len(likelihoods) - len(finding))

    def codes(
        self, variable: int, values: Sequence[object], read: Callable[[int, object], int]
    ) -> Codes:
        """The codes of many values. Those that are not plainly numbers are left to `read`."""
        codes = self._readers[variable].read_numbers(values)
        rest = np.flatnonzero(codes == UNREAD).tolist()
        codes[rest] = [read(variable, values[at]) for at in rest]
        return codes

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
        """Cases by name, or a data frame of pandas, Polars or Arrow with a case in each row."""
        likelihoods: list[float] = []
        if (columns := frame_columns(cases)) is not None:
            codes = self._frame(cases, columns, likelihoods, on_other_field)
        elif isinstance(cases, str) or not isinstance(cases, Iterable):
            raise InvalidCase(
                f"cases are a list of dicts, a data frame or an array, unlike {quote(cases)}"
            )
        else:
            rows = [self.row(case, likelihoods, on_other_field) for case in cases]
            codes = np.array(rows, np.int32).reshape(-1, len(self._readers))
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
        codes = [MISSING] * len(self._readers)
        for variable, field in self.fields(case, on_other_field).items():
            codes[variable] = self._code_of(variable, case[field], likelihoods)
        return codes

    def _frame(
        self,
        frame: Any,
        columns: list[str],
        likelihoods: list[float],
        on_other_field: Callable[[str], object],
    ) -> Codes:
        codes = np.full((len(self._readers), len(frame)), MISSING, np.int32)
        read = partial(self._code_of, likelihoods=likelihoods)
        for variable, column in self.fields(columns, on_other_field).items():
            values, places = distinct_values(frame[column])
            codes[variable] = np.append(self.codes(variable, values, read), MISSING)[places]
        return np.ascontiguousarray(codes.T)

    def _code_of(self, variable: int, value: object, likelihoods: list[float]) -> int:
        states = self._plain[self.structure.variables[variable]][1]
        if type(value) is str and value in states:
            return states[value]
        return self.code(variable, value, likelihoods)
