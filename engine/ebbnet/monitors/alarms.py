"""What a learner reports when the stream behind a table has changed."""

from typing import NamedTuple

ALARMS_KEPT = 1000


class Alarm(NamedTuple):
    """`case` and `since` count learned cases, of the alarm's own key if it has one."""

    number: int  # from 1, in the order raised
    variable: str
    case: int  # when it was raised
    since: int  # when the change most likely began
    key: str | None = None
