"""How long work tells its caller how far it is."""

from collections.abc import Callable

# (stage, done, total). It may raise to cancel the work, so call it only where stopping is safe.
Progress = Callable[[str, int, int], None]


def quietly(stage: str, done: int, total: int) -> None:
    """The `Progress` of a caller that shows none."""
