"""What can be wrong with a state folder."""

from ebbnet.errors import EbbnetError


class StateError(EbbnetError):
    code = "state"


class InUse(StateError):
    """Another process has the folder."""


class Mismatch(StateError):
    """The folder was made for another network, or another kind of model."""


class Damaged(StateError):
    """Something stored no longer matches its checksum."""

    code = "damaged"


class CannotWrite(StateError):
    """The disk is full or failing. Nothing was stored, and trying again is safe."""

    code = "cannot_write"
