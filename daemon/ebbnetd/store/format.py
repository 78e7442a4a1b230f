"""The one number that covers all that is stored.

That is the database's tables, the packing, every body (a learner's and an assembler's state too),
the digests of ids, and a model that is handed over. Any change to these, even a new field, takes a
new number, and code that brings a folder of each older one up to it as it is opened. The tests keep
a folder of every format, and notice a change that comes without a number.
"""

from ebbnetd.store.errors import StateError

FORMAT = 1


def check_format(found: int, what: str) -> None:
    if found > FORMAT:
        raise StateError(
            f"{what} has format {found}, from a later release, and this one reads up to format "
            f"{FORMAT}; upgrade ebbnet"
        )
