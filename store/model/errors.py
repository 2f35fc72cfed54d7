"""Failures that are not bugs. Each says what happened, and its hint says what to try."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_time_machine.store.model.messages import Text


class TimeMachineError(Exception):
    def __init__(self, message: str, *, hint: Text = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class BadInput(TimeMachineError):
    """An id, path, time or other argument that cannot be used."""


class BadSettings(TimeMachineError):
    """config.toml cannot be used as it stands."""


class NotRecorded(TimeMachineError):
    """The folder has no timeline."""


class NewerFormat(TimeMachineError):
    """A later release wrote this home, so we leave it untouched."""


class Busy(TimeMachineError):
    """Another writer held the workspace for longer than we could wait."""


class Damaged(TimeMachineError):
    """Something in the store is missing, or is not what it should be."""


class CannotWrite(TimeMachineError):
    """The disk refused: it is full, read-only or failing."""


class WrongKey(TimeMachineError):
    """The private key is missing, unusable, or not one that this was encrypted to."""


class SecretsFound(TimeMachineError):
    """The scan stopped something from leaving the machine. Nothing was sent."""


class RemoteFailed(TimeMachineError):
    """The git remote could not be reached, refused, or does not hold what it should."""


class StalePlan(TimeMachineError):
    """The plan no longer fits the disk, or is spent. Nothing was written."""


class NeedsForce(TimeMachineError):
    """The request is probably a mistake, and is carried out only when forced."""


class RestoreInterrupted(TimeMachineError):
    """A plan stopped part way. It can be finished or taken back."""


def cannot_write(place: Path, error: Exception) -> CannotWrite:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return CannotWrite(
        f"Cannot write in {place}: {reason}.",
        hint="Free some space there or mend its permissions, then try again.",
    )


@contextmanager
def writing_in(place: Path) -> Iterator[None]:
    """An `OSError` in the block becomes `CannotWrite`."""
    try:
        yield
    except OSError as error:
        raise cannot_write(place, error) from error
