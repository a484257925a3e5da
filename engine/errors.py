"""Failures whose message is written for the user. A message never quotes stored text or a secret."""


class HindsightError(Exception):
    """Shown as it is, with no traceback."""


class InvalidInputError(HindsightError):
    pass


class NotFoundError(HindsightError):
    pass


class StoreError(HindsightError):
    pass


class ModelUnavailableError(HindsightError):
    pass


class HolderSilentError(HindsightError):
    """The process that holds the lease does not answer, or is of another version."""
