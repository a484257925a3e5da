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


class CancelledError(BaseException):
    """Raised by a `Progress` to stop long work. Not an Exception, so that no recovery code mistakes it for damage."""


def describe(error: BaseException) -> str:
    """A message that is safe to show or record. A foreign exception's own may quote the text being worked on."""
    if isinstance(error, HindsightError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    place, trace = "", error.__traceback__
    while trace:
        module = trace.tb_frame.f_globals.get("__name__", "")
        if module.startswith(("engine.", "hindsight_tui.")):
            place = f" in {module}, line {trace.tb_lineno}"
        trace = trace.tb_next
    return f"unexpected {type(error).__name__}{place}; please report it"
