"""What can go wrong with a user's input. `code` is the name of the error in replies and rejects."""


class EbbnetError(Exception):
    """Base of every error that ebbnet raises on purpose."""

    code = "bad_request"


class InvalidNetwork(EbbnetError, ValueError):
    """A network, or a file that should hold one, is malformed."""

    code = "invalid_network"


class InvalidSetting(EbbnetError, ValueError):
    """A setting or an argument has a value that cannot be used."""


class InvalidCase(EbbnetError, ValueError):
    """A case, or a query's evidence, has the wrong shape."""


class UnknownVariable(InvalidCase):
    code = "unknown_variable"


class UnknownState(InvalidCase):
    code = "unknown_state"


class ImpossibleEvidence(EbbnetError, ValueError):
    """The evidence has probability zero, so nothing can be conditioned on it."""

    code = "impossible_evidence"


class TooLarge(EbbnetError):
    """The work or the input is past a stated limit."""

    code = "too_large"
