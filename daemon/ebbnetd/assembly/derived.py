"""Variables that no message gives: a value from the key's previous case, and the calendar."""

from collections import OrderedDict
from datetime import datetime
from typing import Any

from ebbnetd.assembly.parts import Values
from ebbnetd.assembly.rules import Rules
from ebbnetd.assembly.settings import zone_named


class Deriver:
    """Fills in only what a case lacks, and from what is known when the case begins."""

    def __init__(self, rules: Rules, state: list[Any] | None = None) -> None:
        self._rules, self._zone = rules, zone_named(rules.zone)
        # By key, the least lately seen first: its last case's digest and lagged values.
        self._last = OrderedDict((key, (digest, kept)) for key, digest, kept in state or ())

    def state(self) -> list[Any]:
        return [(key, *last) for key, last in self._last.items()]

    def begin(self, values: Values, key: str, time: float, digest: int = 0) -> None:
        rules = self._rules
        if rules.lags:
            self._lag(values, key, digest)
        if (rules.hour or rules.weekday) and time == time:
            local = datetime.fromtimestamp(time, self._zone)
            places = local.hour * 4 + local.minute // 15, local.weekday()
            for dial, place in zip((rules.hour, rules.weekday), places, strict=True):
                if dial:
                    values.setdefault(dial.variable, dial.values[place])

    def amend(self, values: Values, key: str, digest: int) -> None:
        """Notes a later part, if its case is still the key's last."""
        if key in self._last and self._last[key][0] == digest:
            self._last[key] = digest, self._lagged(values)

    def _lag(self, values: Values, key: str, digest: int) -> None:
        _, before = self._last.pop(key, (0, {}))
        for lag in self._rules.lags:
            value = before.get(lag.of)
            if value is not None and not isinstance(value, list | dict):
                values.setdefault(lag.variable, lag.states[value] if lag.states else value)
        self._last[key] = digest, self._lagged(values)
        if len(self._last) > self._rules.most_keys:
            self._last.popitem(last=False)

    def _lagged(self, values: Values) -> Values:
        return {lag.of: values[lag.of] for lag in self._rules.lags if lag.of in values}
