"""A command with some pieces of its text taken out."""

import re
from collections.abc import Iterable

from agent_time_machine.store.redaction.redacting import REDACTED

_MOST_PIECES = 200


def blanked(command: str, pieces: Iterable[str]) -> str:
    """The whole command goes if a piece cannot be found in it."""
    longest_first = sorted(set(filter(str.strip, pieces)), key=len, reverse=True)
    # Inside `sh -c "..."`, a piece is spelt otherwise than on the line.
    if len(longest_first) > _MOST_PIECES or not all(piece in command for piece in longest_first):
        return REDACTED
    for piece in longest_first:
        if piece.isalnum():  # It may also be a part of other words.
            command = re.sub(rf"\b{piece}\b", REDACTED, command)
        else:
            command = command.replace(piece, REDACTED)
    return command
